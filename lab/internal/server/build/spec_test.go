package build

import (
	"net/url"
	"strings"
	"testing"

	"splab/lab/internal/record"
)

var specs = map[string]Spec{
	"local":                 {"local", "local", record.Local, "", false},
	"old=conda:13.23":       {"old", "conda:13.23", record.Conda, "13.23", true},
	"/opt/a=b/bin":          {"/opt/a=b/bin", "/opt/a=b/bin", record.Local, "/opt/a=b/bin", false},
	"docker:me/pg:18":       {"docker:me/pg:18", "docker:me/pg:18", record.Docker, "me/pg:18", false},
	"p=src:pg@main+x.patch": {"p", "src:pg@main+x.patch", record.Source, "pg@main+x.patch", true},
	"postgres://u@h:5/d": {
		"postgres://u@h:5/d", "postgres://u@h:5/d", record.URL, "postgres://u@h:5/d", false,
	},
	"x=postgres://u:p@ss/w@h/d": {"x", "postgres://u@h/d", record.URL, "postgres://u:p@ss/w@h/d", true},
	"x=postgresql:///d?password=a&host=h&sslpassword=b": {
		"x", "postgresql:///d?host=h", record.URL, "postgresql:///d?password=a&host=h&sslpassword=b", true,
	},
}

func TestParse(t *testing.T) {
	for text, want := range specs {
		if got, err := Parse(text); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{
		"", "a=", "conda:", "conda:../x", "postgre://u:secret@h", "postgresql+x://u:secret@h",
		"host=h password=secret", "password=secret host=h",
	} {
		if _, err := Parse(text); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range specs {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		spec, err := Parse(text)
		if err != nil || spec.Kind != record.URL {
			return
		}
		if shown, err := url.Parse(spec.Text); err == nil {
			if password, _ := shown.User.Password(); password != "" {
				t.Errorf("%q is shown as %q", text, spec.Text)
			}
		}
	})
}

func TestAdviceNamesNoPackageThatCannotExist(t *testing.T) {
	for _, c := range []struct {
		kind                     record.ServerKind
		version, extension, want string
	}{
		{record.Source, "20devel", "plpython3u", "SPLAB_CONFIGURE=--with-python"},
		{record.Source, "20devel", "pllua", "needs a packaged server"},
		{record.Local, "20devel", "plperl", "configure the server --with-perl"},
		{record.Local, "20devel", "pllua", "build it against this server"},
		{record.Local, "20.1", "pllua", "apt-get install postgresql-20-pllua"},
	} {
		got := InstallAdvice(c.extension, record.Server{Kind: c.kind, Version: c.version, VersionNum: 200000})
		if !strings.HasSuffix(got, c.want) && !strings.HasPrefix(got, c.want) ||
			strings.Contains(got, "20") != (c.version == "20.1") {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
