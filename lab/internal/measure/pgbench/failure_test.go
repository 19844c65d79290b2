package pgbench

import (
	"maps"
	"strings"
	"testing"

	"splab/lab/internal/record"
)

func TestComplaints(t *testing.T) {
	job := Job{
		Program: &Program{Version: "12.3"},
		Script:  Script{Name: "a.sql", places: []string{"a.sql:1", "a.sql:4"}},
	}
	const counted = "pgbench: client 2 got an error in command 1 (SQL) of script 0; " +
		"ERROR:  deadlock detected\n" +
		"DETAIL:  Process 7 waits\n\npgbench: client 2 ends the failed transaction (try 1/1)\n"
	for want, printed := range map[string]string{
		"a.sql:4: pgbench failed: ERROR:  first\n  LINE 1: x": "pgbench: setting random seed to 1\n" +
			"NOTICE:  hello\nDETAIL:  more\n" + counted +
			"pgbench: error: client 0 script 0 aborted in command 1 query 0: ERROR:  first\nLINE 1: x\n" +
			"pgbench: error: client 1 script 0 aborted in command 0 query 0: ERROR:  second\nLINE 2: y\n" +
			"pgbench: error: Run was aborted; the above results are incomplete.\n",
		"a.sql:1: pgbench failed: division by zero\n  evaluation": "setting random seed to 1\n" +
			"division by zero\n" +
			"client 0 aborted in command 0 (set) of script 0; evaluation of meta-command failed\n",
		"a.sql:4: pgbench failed: ERROR:  deadlock detected\n  pgbench 12.3 ends": "client 0 script 0 " +
			"aborted in command 1 query 0: ERROR:  deadlock detected\n",
		"pgbench cannot read a.sql:3: invalid": "pgbench: error: " + scriptFile + ":3: invalid command\n",
		"a.sql: pgbench failed: it gave no":    counted,
	} {
		got := readComplaints(strings.NewReader(printed)).explain(job, "2").Error()
		if !strings.HasPrefix(got, want) || strings.Contains(got, "ERROR:  second") ||
			strings.Contains(got, "LINE 2") {
			t.Errorf("%s\ngives %s", printed, got)
		}
	}
	got := readComplaints(strings.NewReader(counted + counted)).failedAt(job.Script)
	if !maps.Equal(got, map[string]int{"a.sql:4": 2}) {
		t.Errorf("the failures are at %v", got)
	}

	// Of three deadlocks and a serialization failure, only one deadlock came before pgbench was told to
	// finish.
	const unserializable = "pgbench: client 0 got an error in command 1 (SQL) of script 0; " +
		"ERROR:  could not\n"
	log := &Log{Transactions: 10, Failures: record.Failures{Deadlock: 1}}
	readComplaints(strings.NewReader(strings.Repeat(counted, 3) + unserializable)).addUnlogged(log)
	if log.Transactions != 13 || log.Failures != (record.Failures{Deadlock: 3, Serialization: 1}) {
		t.Errorf("%+v of %d transactions failed", log.Failures, log.Transactions)
	}
}
