package cluster

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

func TestInstalledDigestCoversWhatAServerLoads(t *testing.T) {
	digest := func(changed string) string {
		files := fstest.MapFS{}
		for _, name := range []string{"lib/plpgsql.so", "share/postgres.bki", "share/extension/x--1.0.sql"} {
			files[name] = &fstest.MapFile{Data: []byte("as packaged")}
		}
		files[changed] = &fstest.MapFile{Data: []byte("patched")}
		dir := t.TempDir()
		if err := os.CopyFS(dir, files); err != nil {
			t.Fatal(err)
		}
		return installedDigest(filepath.Join(dir, "lib"), filepath.Join(dir, "share"))
	}
	usual := digest("README")
	for changed, same := range map[string]bool{
		"NEWS": true, "lib/plpgsql.so": false, "lib/new.so": false, "share/extension/x--1.0.sql": false,
	} {
		if got := digest(changed); got == "" || (got == usual) != same {
			t.Errorf("a copy with another %s has the digest %q, and the original %q", changed, got, usual)
		}
	}
}
