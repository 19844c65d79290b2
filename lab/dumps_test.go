package lab

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"splab/lab/internal/labtest"
	"splab/lab/internal/server/cluster"
)

// dumpedBy gives what a client program of the server's prints.
func dumpedBy(t *testing.T, srv cluster.Server, program string, args ...string) string {
	cmd, err := srv.Client(t.Context(), program, "", args...)
	must(t, err)
	out, err := cmd.Output()
	must(t, err)
	return string(out)
}

// dumpedServer has the databases shop and other, with different settings. shop has another encoding.
func dumpedServer(t *testing.T) cluster.Server {
	srv := labtest.Server(t, "local")
	admin := labtest.Connect(t, srv, "postgres")
	for _, sql := range []string{
		"create database shop template template0 encoding 'LATIN1'",
		"create database other template template0",
		"alter database shop set work_mem = '5MB'; alter database other set random_page_cost = 7",
		"create role app password 'x'; drop schema splab cascade",
	} {
		must(t, admin.Exec(t.Context(), sql))
	}
	for database, table := range map[string]string{
		"shop": `notes as select E'a\r\nb' as body`, "other": "elsewhere ()",
	} {
		must(t, labtest.Connect(t, srv, database).Exec(t.Context(), "create table "+table))
	}
	return srv
}

const ofShop = `select length(body), current_setting('server_encoding'), current_setting('work_mem'),
	current_setting('random_page_cost') from notes`

func packed[W io.WriteCloser](t *testing.T, text string, newWriter func(io.Writer) W) string {
	var out bytes.Buffer
	w := newWriter(&out)
	_, err := io.WriteString(w, text)
	must(t, err)
	must(t, w.Close())
	return out.String()
}

func TestDumpsKeepTheirDatabase(t *testing.T) {
	t.Parallel()
	srv := dumpedServer(t)
	all := dumpedBy(t, srv, "pg_dumpall", "--inserts", "--clean", "--exclude-database=template1",
		"--dbname", srv.Address("postgres", nil))
	// This makes it a hosted server's dump, with statistics that this version cannot take.
	all = strings.NewReplacer("postgres WITH SUPERUSER", "postgres WITH NOSUPERUSER", "INSERT INTO",
		"SELECT * FROM pg_catalog.pg_restore_none_stats('version', 1);\nINSERT INTO").Replace(all)
	all = packed(t, all, func(w io.Writer) *zstd.Encoder {
		encoder, err := zstd.NewWriter(w)
		must(t, err)
		return encoder
	})
	run, err := files{"s.sql": all, "q.sql": ofShop}.compare(t, Options{})
	wantAnswer(t, run, err, "4 | LATIN1 | 5MB | 4")
	if got := run.saved.Run.Servers[0].Locale; got != "C, LATIN1" || warningsOf(run, "other_locale") != "" {
		t.Errorf("the locale is %q, with %v", got, run.Diagnostics())
	}
	_, err = files{"s.sql": all, "q.sql": oneRow}.compare(t, Options{})
	wantRefusal(t, err, "the databases other and shop", "pg_dump --create")
}
