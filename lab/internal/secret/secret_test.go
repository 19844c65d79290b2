package secret

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Each X is a secret, and becomes Hidden.
var withSecrets = []string{
	`create role etl login password 'X' valid until 'infinity';`,
	"ALTER USER etl WITH ENCRYPTED PASSWORD\n\t/* of prod */ E'X'",
	`create role etl password'X'`,
	`alter role etl password $p$X$p$; select 'kept'`,
	`create user mapping for me server s options (user 'bench', password 'X', key 'X')`,
	`ALTER USER MAPPING FOR me SERVER s OPTIONS (DROP a, SET "password" 'X', ADD sslkey 'X')`,
	`create server s foreign data wrapper w options (region 'eu', secret_access_key 'X')`,
	`do $$ begin execute 'create role ' || r || ' password ''X'''; end $$`,
	`execute 'alter role a password ' || quote_literal('X')`,
	`execute 'alter role a password ''' || 'X' || ''''`,
	`select format('create role %I password %L', lower('a,b'), 'X') \gexec`,
	`select format('host=%s password=%s', 'h', 'X')`,
	`select dblink_exec('host=h password=X dbname=d', 'delete from t')`,
	`select dblink_connect('password=X')`,
	`select dblink_connect($$user=me password = X$$)`,
	`select dblink_connect($$password=X host=h$$)`,
	`create subscription s connection 'host=h password=''X''' publication p`,
	`select dblink_connect('postgresql://me:X@h/d'), 'postgres://h/d?password=X&user=me'`,
	`set app.jwt_secret = 'X'; ALTER DATABASE d SET "app.api_key" TO 'X'`,
	`select pg_catalog.set_config(E'app.encryption_key', E'X', false)`,
	`select dblink_connect('host=h keepalives=1 service=s password=X')`,
	`select concat('host=''h'' password=', 'X')`,
	"create role a login -- app; see the wiki\n valid until 'infinity' password 'X'",
	"  encrypted password 'X');",
	"times `create role a password 'X",
	"\\set conn 'host=h password=X'",
}

func TestHide(t *testing.T) {
	for _, text := range withSecrets {
		for _, password := range []string{"Pw1", ")a;b|", "größe%", "p@ss"} {
			got := Hide(strings.ReplaceAll(text, "X", password))
			want := strings.ReplaceAll(text, "X", Hidden)
			// Within a string, a quote before a parenthesis is the end of an empty string.
			if got != want && (password[0] != ')' || !strings.Contains(text, "''X")) {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		}
	}
	for text, want := range map[string]string{
		`create role a password 'it''s a b' login`:  `create role a password '********' login`,
		`create role a password '''x''' login`:      `create role a password '********' login`,
		`create role a password E'a\'b' login`:      `create role a password E'********' login`,
		`'alter role a password ''b''''c'' login'`:  `'alter role a password ''********'' login'`,
		`set app.secret to abc`:                     `set app.secret to "********"`,
		`set a.token = "b c"`:                       `set a.token = "********"`,
		`'DSN=a b;UID=me;PWD=x;Port=1'`:             `'DSN=a b;UID=me;PWD=********;Port=1'`,
		`create role a password '' valid until 'x'`: `create role a password '' valid until 'x'`,
	} {
		if got := Hide(text); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

// A change to any of these would change the job that a script repeats.
func TestOtherSQLStaysAsItIs(t *testing.T) {
	for _, text := range []string{
		`select * from users where password = 'a' and token='b' and u.secret = 'c'`,
		`update users set password='a', api_key = 'b' where name = 'me' and password=old`,
		`update users set last_name = 'x', password = md5('y'), a = 'z', pwd = h, user_name = 'x'`,
		`select '{"site":"https://example.com","mail":"a@b.c"}', '^https?://[^:]+:[^@]+@'`,
		`select line like 'password=%', position('password=' in line), set_config('a.token', t, true)`,
		`create table users (password text default 'none', token uuid)`,
		`raise exception 'wrong password ' || name || ' or token ''%''', t;`,
		`select 'password', 'x', 'the secret ' as a, 'http://h:8080/a@b'`,
		`execute 'alter role a password ' || quote_literal(p) || ' login'`,
		`execute format('create role %I password %L', 'a', p)`,
		`perform dblink('host=h password=' || p || ' dbname=d', 'select 1')`,
		`set password_encryption = 'md5'; alter role a password null; alter role a password :'pw'`,
		`create user mapping for me server s options (user 'me', password_required 'false')`,
	} {
		if got := Hide(text); got != text {
			t.Errorf("%s\nbecame\n%s", text, got)
		}
	}
}

// A word that has no cue in it would never be looked for.
func TestEverySecretWordHasACue(t *testing.T) {
	prefixes := regexp.MustCompile(`\(\?:[\w|]+\)`)
	for word := range strings.SplitSeq(prefixes.ReplaceAllString(words, ""), "|") {
		if !mayHaveSecret(strings.ToUpper(word)) {
			t.Errorf("no cue is in %q", word)
		}
	}
}

func TestSources(t *testing.T) {
	variables, values := Sources(`create role :name password :'a'; select 'password=' || :'b', :c;
		alter role x password 'd'`)
	if !slices.Equal(variables, []string{"a", "b"}) || !slices.Equal(values, []string{"d"}) {
		t.Errorf("got %q and %q", variables, values)
	}
}

func TestHideWithinLeavesTheOriginal(t *testing.T) {
	type inner struct{ Params map[string]string }
	type outer struct {
		Lines []string
		Inner *inner
	}
	given := outer{
		Lines: []string{"\\set pw 'a b'\n\\set rows 5"},
		Inner: &inner{Params: map[string]string{"pw": "a", "rows": "5", "app.jwt_secret": "b"}},
	}
	got := HideWithin(given, Variables{"pw"})
	want := "\\set pw X\n\\set rows 5 X 5 X pw=X n=1 to=password=X"
	params := got.Inner.Params
	shown := strings.Join(slices.Concat(got.Lines,
		[]string{params["pw"], params["rows"], params["app.jwt_secret"]},
		Variables{"pw"}.HideAssignments([]string{"pw=a b", "n=1", "to=password=a"})), " ")
	if shown != strings.ReplaceAll(want, "X", Hidden) {
		t.Errorf("got %s", shown)
	}
	if given.Inner.Params["pw"] != "a" || strings.Contains(given.Lines[0], Hidden) {
		t.Errorf("the original became %v and %v", given.Lines, given.Inner)
	}
}

func TestWithoutPassword(t *testing.T) {
	for text, want := range map[string]string{
		"postgres://127.0.0.1:5432/db?user=me@corp":        "postgres://127.0.0.1:5432/db?user=me@corp",
		"--pg=a=postgres://me:pw@h:1,i:2/db?options=a@b":   "--pg=a=postgres://me@h:1,i:2/db?options=a@b",
		"postgres://h/db?password=a&user=me&sslpassword=b": "postgres://h/db?user=me",
		"postgres://me:p@ss@h/db":                          "postgres://me@h/db",
		"postgres://me:12/34@h/db":                         "postgres://me@h/db",
		"postgres://me:a/b?c=d@h/db":                       "postgres://me@h/db",
		"mysql://me:pw@[::1]:3/db":                         "mysql://me@[::1]:3/db",
	} {
		if got := WithoutPassword(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func FuzzHide(f *testing.F) {
	for _, text := range withSecrets {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := Hide(text); got != text && !strings.Contains(got, Hidden) {
			t.Errorf("%q became %q", text, got)
		}
		if got := Hide(text + "\ncreate role a password 'Unseen';"); strings.HasSuffix(got, "'Unseen';") {
			t.Errorf("the password is left in %q", got)
		}
	})
}
