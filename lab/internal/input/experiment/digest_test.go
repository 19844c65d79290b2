package experiment

import (
	"os"
	"testing"
	"testing/fstest"
)

func TestDigestChangesWithEveryInput(t *testing.T) {
	files := fstest.MapFS{
		"q.sql":        {Data: []byte("\\copy t from timed.csv\n")},
		"setup.sql":    {Data: []byte("create table t (a text);\n\\copy t from setup.csv\n")},
		"x.toml":       {Data: []byte("[[variant]]\nname = 'a'\nsql = '\\copy t from toml.csv'\n")},
		"dump/toc.dat": {}, "dump/1.dat.gz": {}, "timed.csv": {}, "setup.csv": {}, "toml.csv": {},
	}
	t.Chdir(t.TempDir())
	if err := os.CopyFS(".", files); err != nil {
		t.Fatal(err)
	}
	digest := func(experiment string, setup ...string) string {
		plan, err := Load(fstest.MapFS{}, []string{experiment}, Choices{Setup: setup})
		if err != nil {
			t.Fatal(err)
		}
		digest, err := plan.Digest()
		if err != nil {
			t.Fatal(err)
		}
		return digest
	}
	both := func() string { return digest("q.sql", "dump", "setup.sql") + digest("x.toml") }
	for name, file := range files {
		before := both()
		if both() != before {
			t.Fatal("the same files have another digest")
		}
		if err := os.WriteFile(name, append(file.Data, '\n'), 0o644); err != nil {
			t.Fatal(err)
		}
		if both() == before {
			t.Errorf("a change to %s is not noticed", name)
		}
	}
}
