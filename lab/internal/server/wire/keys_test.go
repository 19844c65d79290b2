package wire

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"pgregory.net/rapid"

	"splab/internal/testenv"
	"splab/lab/internal/secret"
)

// route is where a configuration leads, and how.
func route(config *pgconn.Config) string {
	text := strings.TrimSpace(config.RuntimeParams["options"])
	for _, attempt := range attempts(config) {
		text += fmt.Sprintf(" | %s %d %t", attempt.Host, attempt.Port, attempt.TLSConfig != nil)
	}
	return text
}

func anyURL(t *rapid.T) string {
	oneOf := func(name string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, name) }
	port := func() string {
		return oneOf("port", "", fmt.Sprint(":", rapid.IntRange(1, 65535).Draw(t, "number")))
	}
	hosts := oneOf("host", "", "127.0.0.1", "db.invalid", "[::1]", "%2Fno%2Fsuch%20dir") + port()
	if rapid.Bool().Draw(t, "several") {
		hosts += ",other.invalid" + port()
	}
	query := rapid.SliceOfN(rapid.SampledFrom([]string{
		"user=me@corp", "user=a:b@c", "sslmode=require", "sslmode=disable", "port=6000", "password=Hunter@2",
		"options=-c%20search_path%3Da@b,c+d", "application_name=x@y/z", "connect_timeout=3",
	}), 0, 4).Draw(t, "query")
	user := oneOf("user", "", "me@", "me:Hunter2@", "me%40corp:Hunter%2F2:@", ":Hunter?2@")
	return strings.TrimSuffix(
		"postgres://"+user+hosts+"/"+oneOf("database", "", "db", "a%20b")+"?"+strings.Join(query, "&"), "?")
}

// pgconn reads URLs as libpq does, so it stands in for psql and for whoever pastes a report's command.
func TestHostPortAndOptionsSurvive(t *testing.T) {
	testenv.SeedProperties(t)
	rapid.Check(t, func(t *rapid.T) {
		text := anyURL(t)
		want, err := pgconn.ParseConfig(text)
		if err != nil {
			t.Fatal(err)
		}
		target, err := ParseURL(text)
		if err != nil {
			t.Fatal(err)
		}
		if own := target.Config; route(own) != route(want) || own.User != want.User ||
			own.Password != want.Password || own.Database != want.Database {
			t.Fatalf("splab's own connections have %+v", own)
		}
		for _, address := range []string{target.Keys.URL(), secret.WithoutPassword(text)} {
			got, err := pgconn.ParseConfig(address)
			if err != nil || route(got) != route(want) || got.User != want.User ||
				strings.Contains(address, "Hunter") {
				t.Fatalf("%s leads to %+v, and not to %s: %v", address, got, route(want), err)
			}
		}
	})
}

func TestClientsGetAServiceAndSettingsSpeltOut(t *testing.T) {
	file := filepath.Join(t.TempDir(), "services")
	const service = "[shop]\nhost=db.invalid\nport=6000\nsslmode=require\npassword=x\n"
	if err := os.WriteFile(file, []byte(service), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PGSERVICEFILE", file)
	target, err := ParseURL("postgres:///?service=shop&port=7000&search_path=a%20b")
	const want = "postgresql:///?host=db.invalid&options=%20-c%20search_path%3Da%5C%20b" +
		"&port=7000&sslmode=require"
	if err != nil || target.Keys.URL() != want || target.Config.Password != "x" {
		t.Errorf("got %s, %v", target.Keys.URL(), err)
	}
}

func TestAURLThatWouldSendItsPasswordElsewhereIsRefused(t *testing.T) {
	for _, text := range []string{
		"postgres://db.invalid?password=x&user=me@corp", "postgres://me:p@ss@db.invalid/d",
		"postgres://me:12/34@db.invalid/d",
	} {
		if target, err := ParseURL(text); err == nil {
			t.Errorf("%s leads to %s", text, target.Keys.URL())
		}
	}
}

func FuzzKeysOf(f *testing.F) {
	f.Add("postgres://me:pw@[::1]:5,h/db?user=a@b&options=-c%20x")
	f.Fuzz(func(t *testing.T, text string) {
		keys, valid := keysOf(text)
		again, _ := keysOf(keys.URL())
		for _, key := range []string{"host", "port", "user", "dbname", "options"} {
			if valid && again[key] != keys[key] {
				t.Errorf("%s was %q, and is %q", key, keys[key], again[key])
			}
		}
	})
}
