//go:build slow

package session

import (
	"fmt"
	"strings"
	"testing"
)

const (
	partitioned = `create table part (k int, v int) partition by range (k);
		create table low partition of part for values from (0) to (10);
		create table high partition of part for values from (10) to (20);
		insert into part select i, 0 from generate_series(0, 19) i`
	everyNewAccount = "insert into log (acct) select id from acct where id > 50 order by id"
	randomReset     = `reset = "update acct set balance = random()"`
	ownFamily       = `setup = """create table parent as select gen_random_uuid() id, generate_series(1, 2) k;
		alter table parent add primary key (id);
		create table child (parent uuid references parent on delete cascade);
		insert into child select id from parent;
		create function refuse() returns trigger language plpgsql as 'begin raise division_by_zero; end';
		create trigger refuse before insert on child execute function refuse()"""`
	ownClock = `setup = "create table own as select 1 k, clock_timestamp() made"`
)

// family inserts accounts with those balances, and a row that refers to one of them.
func family(balances string, chosen int) string {
	return fmt.Sprintf("insert into acct (balance) values %s; "+
		"insert into log (acct) select id from acct where balance = %d", balances, chosen)
}

var otherRewrites = []rewrite{
	{
		name: "a loop against one statement",
		old:  "do 'begin for i in 1..50 loop update acct set balance = 101.00 where id = i; end loop; end'",
		new:  "update acct set balance = 101", want: sameAll,
	},
	{
		name: "rows that need no update are skipped",
		old:  "update acct set balance = 100 + (id = 7)::int",
		new:  "update acct set balance = 101 where id = 7",
		want: sameAll,
	},
	{
		name: "the wrong row, beside new keys",
		old:  "update acct set balance = 0 where id = 1; insert into acct (balance) values (1), (2)",
		new:  "update acct set balance = 0 where id = 2; insert into acct (balance) values (2), (1)",
		want: "same answer; acct.balance in 2: 100, 0; varies acct.id",
	},
	{
		name: "another row is deleted",
		old:  "delete from acct where id = 1", new: "delete from acct where id = 2",
		want: "same answer; acct.id in 1: 1, 2",
	},
	{
		name: "the clock is forgotten",
		old:  "insert into acct (balance, changed) values (1, now())",
		new:  "insert into acct (balance) values (1)",
		want: "same answer; acct.changed in 1: NULL, a new value; varies acct.id, acct.changed",
	},
	{
		name: "the clock is forgotten in one row",
		old:  "update acct set changed = now()", new: "update acct set changed = now() where id <> 7",
		want: `same answer; acct.changed in 1: '2020-01-01 00:00:00+00', a new value; varies acct.changed`,
	},
	{
		name: "a clock in whole seconds",
		old:  "update acct set changed = date_trunc('second', now())",
		new:  "do 'begin perform pg_sleep(1); end'; update acct set changed = date_trunc('second', now())",
		want: sameAll + "; varies acct.changed",
	},
	{
		name: "a table is forgotten",
		old:  "update acct set balance = 0; insert into log (acct) values (1)",
		new:  "update acct set balance = 0",
		want: "same answer; log rows 0, 1: , 1 | 1; varies log.id",
	},
	{
		name: "that table is ignored", ignore: []string{"log.*"},
		old:  "update acct set balance = 0; insert into log (acct) values (1)",
		new:  "update acct set balance = 0",
		want: sameAll + "; ignored log.*",
	},
	{
		name: "a column is ignored", ignore: []string{"acct.balance"},
		old: "update acct set balance = 0", new: "update acct set balance = 1",
		want: sameAll + "; ignored acct.balance",
	},
	{
		name: "different tables",
		old:  "update acct set balance = 0 where id = 1 returning 1",
		new:  "insert into log default values returning 1",
		want: "same answer; other_tables acct, log",
	},
	{
		name: "a temporary table as a means",
		old:  "update acct set balance = id",
		new: "create temp table if not exists ids as select id from acct; " +
			"update acct set balance = ids.id from ids where acct.id = ids.id",
		want: sameAll,
	},
	{
		name: "the set-up's temporary table", setup: "create temp table t as select 1 k",
		old: "update t set k = 2", new: "update t set k = 3", want: "same answer; t.k in 1: 3, 2",
	},
	{
		name: "a table that the execution makes",
		old:  "drop table if exists r; create table r as select id from acct",
		new:  "drop table if exists r; create table r as select nullif(id, 9) id from acct",
		want: "same answer; r.id in 1: NULL, 9",
	},
	{
		name: "a truncation against a delete", setup: partitioned,
		old: "delete from part where k < 10", new: "truncate low", want: sameAll,
	},
	{
		name: "the wrong partition is dropped", setup: partitioned,
		old: "delete from part where k < 10", new: "drop table high",
		want: "same answer; part.k in 10: 0, 10",
	},
	{
		name: "a column is added in two ways", setup: partitioned,
		old: "alter table part add w int; update part set w = 1", new: "alter table part add w int default 2",
		want: "same answer; part.w in 20: 2, 1",
	},
	{
		name: "sequences begin anew in the timed part",
		old: "truncate acct, log restart identity; insert into acct (balance) values (1), (2); " +
			"insert into log (acct) select id from acct where balance = 1",
		new: "truncate acct, log restart identity; insert into acct (balance) values (2), (1); " +
			"insert into log (acct) select id from acct where balance = 1",
		want: "same answer; varies acct.id, log.id, log.acct",
	},
	{
		name: "a sequence begins anew in the reset script",
		old:  "insert into log (acct) values (1), (2)", new: "insert into log (acct) values (2), (1)",
		oldKeys: `reset = "truncate log; alter sequence log_id_seq restart with 1"`,
		newKeys: `reset = "truncate log; select setval('log_id_seq', 1, false)"`,
		want:    sameAll + "; varies log.id",
	},
	{
		name: "both sides draw the same random values",
		old:  "update acct set balance = random() where id = 1",
		new:  "update acct set balance = random() where id < 2",
		want: sameAll,
	},
	{
		name: "random values in another order",
		old:  "insert into log (acct) select 1 + random() * 4 from generate_series(1, 20)",
		new:  "insert into log (acct) select 5 - random() * 4 from generate_series(1, 20)",
		want: sameAll + "; varies log.id, log.acct",
	},
	{
		name: "a role that cannot read the table",
		setup: accounts + "alter table acct enable row level security; grant update on acct to public; " +
			"create policy p on acct using (id < 3); set role pg_monitor",
		old: "update acct set balance = 1", new: "update acct set balance = 2",
		want: "same answer; acct.balance in 2: 2, 1",
	},
	{
		name: "sessions that spell times in two ways",
		old:  "update acct set balance = 1", new: "update acct set balance = 1",
		newKeys: `session = "set timezone = 'Asia/Tokyo'; set datestyle = german"`, want: sameAll,
	},
	{
		name: "many statements against one",
		old:  "insert into log (acct) values (1)", oldKeys: "repeat = 3",
		new: "insert into log (acct) values (1), (1), (2)", newKeys: "units = 3",
		want: "same answer; log.acct in 1: 2, 1; varies log.id",
	},
	{
		name: "unlike amounts of work",
		old:  "insert into log (acct) values (1) returning acct", oldKeys: "repeat = 3",
		new: "insert into log (acct) values (1) returning acct", want: "same answer; other_units",
	},
	{
		name: "the user's own check",
		old:  "update acct set balance = id", oldKeys: "check = 'select sum(balance) from acct'",
		new: "update acct set balance = 51 - id", newKeys: "check = 'select sum(balance) from acct'",
		want: "same answer",
	},
	{
		name: "own set-ups that read the clock", oldKeys: ownClock, newKeys: ownClock,
		old: "update own set k = 2 returning *", new: "update own set k = k + 1 returning *",
		want: sameAll + "; setups_vary own",
	},
	{
		name:    "own set-ups that make other rows",
		oldKeys: "setup = 'update acct set balance = 7 where id = 1'",
		newKeys: "setup = 'update acct set balance = 8 where id = 1'",
		old:     "delete from acct where id = 2", new: "delete from acct where id = 2",
		want: "same answer; acct.balance in 1: 8, 7",
	},
	{
		name: "the timed part rolls back",
		old:  "begin; update acct set balance = 1; rollback",
		new:  "begin; update acct set balance = 2; abort",
		want: "same answer; acct.balance in 50: 2, 1; rolled_back",
	},
	{
		name:    "a check comes before that rollback",
		old:     "begin; update acct set balance = 1; rollback",
		new:     "begin; update acct set balance = 2; abort",
		oldKeys: "check = 'select sum(balance) from acct'",
		newKeys: "check = 'select sum(balance) from acct'",
		want:    "sum in 1: 100, 50",
	},
	{
		name:    "a reset script that draws random values",
		oldKeys: randomReset, newKeys: randomReset,
		old:  "select count(*) from acct where balance >= 0",
		new:  "select count(*) from acct where balance < 0",
		want: "count in 1: 0, 50; same data",
	},
	{
		name: "the same few random values",
		old:  "update acct set changed = to_timestamp((select random() * 1e9))",
		new:  "update acct set changed = to_timestamp((select random() * -1e9))",
		want: "same answer; acct.changed in 50",
	},
	{
		name: "only a deferred trigger writes a table",
		setup: accounts + `create function audit() returns trigger language plpgsql as
			'begin insert into log (acct) values (current_setting(''app.who'')::int); return null; end';
			create constraint trigger audit after update on acct initially deferred
			for each row execute function audit()`,
		old:  "begin; set local app.who = 1; update acct set balance = 1 where id = 1; rollback",
		new:  "begin; set local app.who = 2; update acct set balance = 1 where id = 1; rollback",
		want: "same answer; log.acct in 1: 2, 1; rolled_back; varies log.id",
	},
	{
		name: "a new column in the wrong rows",
		old:  "alter table acct add vip bool; update acct set vip = id <= 25",
		new:  "alter table acct add vip bool; update acct set vip = id > 25",
		want: "same answer; acct.vip in 50: t, f",
	},
	{
		name: "a temporary table's keys in another order", setup: "create temp table t (id serial, k int)",
		old: "insert into t (k) values (1), (2)", new: "insert into t (k) values (2), (1)",
		want: sameAll + "; varies t.id",
	},
	{
		name: "new parents in another order",
		old:  family("(1), (2)", 1), new: family("(2), (1)", 1),
		want: sameAll + "; varies acct.id, log.id, log.acct",
	},
	{
		name: "the same keys for other parents",
		old:  "insert into acct (balance) values (1), (2); " + everyNewAccount,
		new:  "insert into acct (balance) values (2), (1); " + everyNewAccount,
		want: sameAll + "; varies acct.id, log.id, log.acct",
	},
	{
		name: "the wrong new parent",
		old:  family("(1), (2)", 1), new: family("(2), (1)", 2),
		want: "same answer; log.acct in 1: one row's key, another's; varies acct.id, log.id, log.acct",
	},
	{
		name: "the rewrite's own table is ignored", ignore: []string{"helper.*"},
		setup: accounts + "create table helper (k int)",
		old:   "insert into log (acct) values (1)", new: "insert into helper values (1)",
		want: "same answer; log rows 0, 1: , 1 | 1; ignored helper.*; varies log.id",
	},
	{
		name: "own set-ups with UUIDs, foreign keys and a trigger", oldKeys: ownFamily, newKeys: ownFamily,
		old:  "delete from parent where k = 1 returning id",
		new:  "delete from parent where k < 2 returning id",
		want: sameAll + "; setups_vary parent, child",
	},
	{
		name: "nothing is counted", oldKeys: "session = 'set track_counts = off'",
		newKeys: "session = 'set track_counts = off'",
		old:     "update acct set balance = 1", new: "update acct set balance = 2",
		want: "same answer; acct.balance in 50: 2, 1",
	},
}

func TestSlowRewrites(t *testing.T) { testAgreement(t, startServer(t, "local"), otherRewrites) }

// The two versions draw other numbers from the same seed.
func TestSlowAgreementBetweenBuilds(t *testing.T) {
	old, new := startServer(t, "conda:12"), startServer(t, "conda:18")
	const setup = `setup = '''create table t as select i, random() r, now() made from generate_series(1, 9) i;
		select max(r) as top from t \gset
		'''
		variant = [{name = 'other', sql = 'select 0'}, {name = 'v', sql = "SQL"}]`
	for sql, want := range map[string]string{
		"select count(*) from t":                    sameAll,
		"update t set i = 0 where r > :top - 1e-12": sameAll + "; setups_vary t",
		"update t set i = current_setting('server_version_num')::int / 10000": "same answer; " +
			"t.i in 9: 18, 12; setups_vary t",
	} {
		if got := agreementOf(t, strings.Replace(setup, "SQL", sql, 1), nil, old, new); got != want {
			t.Errorf("%s:\n got %s\nwant %s", sql, got, want)
		}
	}
	// The baseline's own SQL fails on the other server, so the difference cannot be explained away.
	const onlyOnOld = `setup = '''select case when to_regproc('pg_is_in_backup') is null then 'true'
		else 'pg_is_in_backup()' end as value \gset
		'''
		variant = [{name = 'v', sql = 'select :value'}]`
	if got := agreementOf(t, onlyOnOld, nil, old, new); got != "unlike_setups" {
		t.Errorf("with a variable that differs, got %q", got)
	}
}
