package server

import (
	"context"
	"regexp"
	"strings"

	"splab/lab/internal/fault"
)

// The kinds of server, as in record.Server.Kind.
const (
	Local  = "local"
	Conda  = "conda"
	Docker = "docker"
	Source = "src"
	URL    = "url"
)

// Spec is one parsed --pg argument.
type Spec struct {
	// Name is the user's NAME=, or else Text.
	Name string
	// Text is the argument without its NAME= and without any password.
	Text string
	Kind string
	// Target is what follows the kind's prefix: a version, an image, a source
	// tree. For Local it is a path, or empty for the installed server. For URL
	// it is the whole URL, and may hold a password.
	Target string

	source *sourceJob // set by PinSources
}

var (
	namePrefix   = regexp.MustCompile(`^([\pL\pN_][\pL\pN_.+-]*)=(.*)$`)
	kindPrefix   = regexp.MustCompile(`^([A-Za-z]+):(.*)$`)
	condaVersion = regexp.MustCompile(`^\d+(\.\d+)?$`)
)

// Parse reads [NAME=]SERVER.
func Parse(text string) (Spec, error) {
	var spec Spec
	if m := namePrefix.FindStringSubmatch(text); m != nil {
		spec.Name, text = m[1], m[2]
	}
	spec.Text = text
	kind := kindPrefix.FindStringSubmatch(text)
	switch {
	case text == "":
		return spec, fault.Inputf("--pg is empty; give local, a path, conda:18, docker:18, src:DIR or a postgres:// URL")
	case strings.Contains(spec.Name+"="+text, "password=") && !isURL(text):
		return Spec{}, fault.Inputf("--pg takes a running server as a URL, such as postgres://user@host/database")
	case text == Local:
		spec.Kind = Local
	case isURL(text):
		spec.Kind, spec.Target, spec.Text = URL, text, Redact(text)
	case strings.Contains(text, "://"):
		return Spec{}, fault.Inputf("--pg %s: a running server's URL starts with postgres:// or postgresql://", Redact(text))
	case kind == nil:
		spec.Kind, spec.Target = Local, text
	case kind[1] != Conda && kind[1] != Docker && kind[1] != Source:
		return Spec{}, fault.Inputf("--pg: unknown kind of server %q; %s", kind[1],
			fault.Suggest(kind[1], []string{Conda, Docker, Source, "postgres"}))
	case kind[2] == "":
		return spec, fault.Inputf("--pg %s needs something after the colon, as in conda:18, docker:18 or src:DIR", text)
	case kind[1] == Conda && !condaVersion.MatchString(kind[2]):
		return spec, fault.Inputf("--pg %s: %q is not a version; write conda:18 or conda:13.23", text, kind[2])
	default:
		spec.Kind, spec.Target = kind[1], kind[2]
	}
	if spec.Name == "" {
		spec.Name = spec.Text
	}
	return spec, nil
}

// Start brings up the server that spec names.
func Start(ctx context.Context, spec Spec, opts Options) (Server, error) {
	var bin string
	var err error
	switch spec.Kind {
	case URL:
		return startURL(ctx, spec, opts)
	case Docker:
		return startDocker(ctx, spec, opts)
	case Source:
		pinned := []Spec{spec}
		if err := PinSources(ctx, pinned, opts); err != nil {
			return nil, err
		}
		spec = pinned[0]
		bin, err = spec.source.build(ctx, spec.Text, opts)
	case Conda:
		bin, err = installConda(ctx, spec.Target, opts)
	default:
		bin, err = FindLocal(ctx, spec.Target)
	}
	if err != nil {
		return nil, err
	}
	return startLocal(ctx, spec, bin, opts)
}
