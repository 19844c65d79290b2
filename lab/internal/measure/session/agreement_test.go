package session

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/labtest"
	"splab/lab/internal/measure/profiler"
	"splab/lab/internal/server/cluster"
)

// rewrite is two ways of doing a job, and how they agree.
type rewrite struct {
	name string
	// setup is accounts unless it is given. oldKeys and newKeys are further lines of TOML.
	setup, old, new, oldKeys, newKeys string
	ignore                            []string
	want                              string
}

const (
	accounts = `create table acct (id serial primary key, balance numeric, changed timestamptz);
		insert into acct (balance, changed) select 100, '2020-01-01Z' from generate_series(1, 50);
		create table log (id serial primary key, acct int references acct deferrable);`
	sameAll = "same answer; same data"
)

var commonRewrites = []rewrite{
	{
		name: "the wrong interest, beside a clock",
		old:  "update acct set balance = balance * 1.01, changed = now()",
		new:  "update acct set balance = balance * 1.10, changed = now()",
		want: "same answer; acct.balance in 50: 110, 101; varies acct.changed",
	},
	{
		name: "keys from a sequence in another order",
		old:  "insert into log (acct) select id from acct order by id",
		new:  "insert into log (acct) select id from acct order by id desc",
		want: sameAll + "; varies log.id",
	},
	{
		name: "an update against a delete",
		old:  "update acct set balance = balance where id = 1", new: "delete from acct where id = 50",
		want: "same answer; acct rows 49, 50: , 50 | 100 | 2020-01-01 00:00:00+00",
	},
}

func testAgreement(t *testing.T, srv cluster.Server, rewrites []rewrite) {
	for _, c := range rewrites {
		text := fmt.Sprintf("setup = '''%s\n'''\n[[variant]]\nname = 'old'\nsql = '''%s\n'''\n%s\n"+
			"[[variant]]\nname = 'new'\nsql = '''%s\n'''\n%s",
			cmp.Or(c.setup, accounts), c.old, c.oldKeys, c.new, c.newKeys)
		// A case may leave out an example that varies.
		if got := agreementOf(t, text, c.ignore, srv); got != c.want && !strings.HasPrefix(got, c.want+": ") {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

// agreementOf gives that of an experiment's last result.
func agreementOf(t *testing.T, text string, ignore []string, servers ...cluster.Server) string {
	t.Helper()
	plan, err := experiment.FromTOML("x.toml", text, nil, experiment.Choices{Ignore: ignore})
	if err != nil {
		t.Fatal(err)
	}
	s := &Session{plan: plan, servers: servers, opts: Options{Sampler: profiler.Self, Budget: time.Hour}}
	if _, _, err := s.Prepare(t.Context()); err != nil {
		return err.Error()
	}
	for _, at := range s.sites {
		if err := at.DropAllBut(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	return labtest.Agreement(s.results[len(s.results)-1].first.Agreement)
}
