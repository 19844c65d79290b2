package build

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/record"
	"splab/lab/internal/secret"
)

// Spec is one parsed --pg argument.
type Spec struct {
	// Name is the user's NAME=, or else Text.
	Name string
	// Text is the argument without its NAME= and without any password.
	Text string
	Kind record.ServerKind
	// Target is what follows the kind's prefix: a version, an image, a source
	// tree. For Local it is a path, or empty for the installed server. For URL
	// it is the whole URL, and may hold a password.
	Target string

	named bool // the user gave the Name
}

// prefixedKinds are written before a colon.
var prefixedKinds = []string{string(record.Conda), string(record.Docker), string(record.Source)}

var (
	namePrefix   = regexp.MustCompile(`^([\pL\pN_][\pL\pN_.+-]*)=(.*)$`)
	kindPrefix   = regexp.MustCompile(`^([A-Za-z]+):(.*)$`)
	condaVersion = regexp.MustCompile(`^\d+(\.\d+)?$`)
)

// Default is the server of that kind that splab tries unasked: the installed one,
// or the newest package.
func Default(kind record.ServerKind) Spec {
	spec := Spec{Text: string(kind), Kind: kind}
	if kind != record.Local {
		spec.Target = strconv.Itoa(NewestPackaged)
		spec.Text += ":" + spec.Target
	}
	spec.Name = spec.Text
	return spec
}

// ParseAll reads the servers of one run, and numbers those that are given twice.
func ParseAll(texts []string) ([]Spec, error) {
	var specs []Spec
	for _, text := range texts {
		spec, err := Parse(text)
		if err != nil {
			return nil, err
		}
		for n := 2; slices.ContainsFunc(specs, func(s Spec) bool { return s.Name == spec.Name }); n++ {
			if spec.named {
				return nil, fault.Inputf("two servers are named %s; give each --pg its own NAME=", spec.Name)
			}
			spec.Name = spec.Text + "-" + strconv.Itoa(n)
		}
		specs = append(specs, spec)
	}
	return specs, nil
}

// Argument is what --pg takes for the same server, less any password.
func (s Spec) Argument() string {
	if s.named {
		return s.Name + "=" + s.Text
	}
	return s.Text
}

func isURL(text string) bool {
	return strings.HasPrefix(text, "postgres://") || strings.HasPrefix(text, "postgresql://")
}

// Parse reads [NAME=]SERVER.
func Parse(text string) (Spec, error) {
	var spec Spec
	if m := namePrefix.FindStringSubmatch(text); m != nil {
		spec.Name = m[1]
		spec.named = m[1] != m[2]
		text = m[2]
	}
	spec.Text = text
	kind := kindPrefix.FindStringSubmatch(text)
	switch {
	case text == "":
		return spec, fault.Inputf("--pg is empty; give local, a path, conda:18, docker:18, " +
			"src:DIR or a postgres:// URL")
	case strings.Contains(spec.Name+"="+text, "password=") && !isURL(text):
		return Spec{}, fault.Inputf("--pg takes a running server as a URL, " +
			"such as postgres://user@host/database")
	case text == string(record.Local):
		spec.Kind = record.Local
	case isURL(text):
		spec.Kind = record.URL
		spec.Target = text
		spec.Text = secret.WithoutPassword(text)
	case strings.Contains(text, "://"):
		return Spec{}, fault.Inputf("--pg %s: a running server's URL starts with postgres:// or "+
			"postgresql://", secret.WithoutPassword(text))
	case kind == nil:
		spec.Kind = record.Local
		spec.Target = text
	case !slices.Contains(prefixedKinds, kind[1]):
		return Spec{}, fault.Inputf("--pg: unknown kind of server %q; %s", kind[1],
			fault.Suggest(kind[1], append(slices.Clone(prefixedKinds), "postgres")))
	case kind[2] == "":
		return spec, fault.Inputf("--pg %s needs something after the colon, as in conda:18, "+
			"docker:18 or src:DIR", text)
	case kind[1] == string(record.Conda) && !condaVersion.MatchString(kind[2]):
		return spec, fault.Inputf("--pg %s: %q is not a version; write conda:18 or conda:13.23",
			text, kind[2])
	default:
		spec.Kind = record.ServerKind(kind[1])
		spec.Target = kind[2]
	}
	if spec.Name == "" {
		spec.Name = spec.Text
	}
	return spec, nil
}
