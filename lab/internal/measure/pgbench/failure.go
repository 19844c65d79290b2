package pgbench

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/textfile"
)

// pgbench gives its errors only as text, in English under LC_ALL=C.
var (
	// heading begins each of its own messages from 13 on. Those of two threads may mix.
	heading = regexp.MustCompile(`^(?:pgbench: *)+(?:(error|fatal): )*`)
	// goneOn is for a transaction that failed and was counted.
	goneOn = regexp.MustCompile(`^client \d+ got an error in command (\d+)`)
	// aborted is for a client's end, which may name a command.
	aborted = regexp.MustCompile(`^client \d+ (?:script \d+ )?(?:aborted|command)`)
	command = regexp.MustCompile(`^client \d+ (?:script \d+ )?(?:aborted in )?command (\d+)` +
		`(?: query \d+: | \(\w+\) of script \d+; )`)
	// inScript is for an error that it finds as it reads the script.
	inScript = regexp.MustCompile(regexp.QuoteMeta(scriptFile) + `[:"]`)
	// remark is no error, which 12 has no heading to show.
	remark = regexp.MustCompile(`^(Run was aborted|setting random seed)`)
	// outsideWrite and denied are the server's errors for a script that would reach beyond its database.
	outsideWrite = regexp.MustCompile(
		`ERROR: .* would (write|run) |read-only transaction(?s:.*)(dblink|remote)`)
	denied = regexp.MustCompile(`ERROR: +(permission denied|must (be|have) )`)
	// notice is the server's.
	notice = regexp.MustCompile(`^(NOTICE|WARNING|INFO|LOG|DEBUG):  `)
)

// complaints are what pgbench printed on its standard error.
type complaints struct {
	// failed counts the transactions that did, by the number of their command.
	failed map[int]int
	// deadlocks is that part of them.
	deadlocks int64
	// cause is its messages up to that of the first client to abort.
	cause []string

	clientAborted bool
	skipping      bool // the lines of the present message
}

func readComplaints(stderr io.Reader) complaints {
	c := complaints{failed: map[int]int{}}
	for in := bufio.NewReader(stderr); ; {
		line, err := in.ReadString('\n')
		c.add(strings.TrimRight(line, "\n"))
		if err != nil {
			return c
		}
	}
}

func (c *complaints) add(line string) {
	const mostLines = 12
	headed := heading.FindStringSubmatch(line)
	line = heading.ReplaceAllString(line, "")
	if m := goneOn.FindStringSubmatch(line); m != nil {
		number, _ := strconv.Atoi(m[1]) // which is absurd only in a damaged line
		c.failed[number]++
		if strings.Contains(line, "deadlock detected") {
			c.deadlocks++
		}
	}
	switch {
	case aborted.MatchString(line):
		c.skipping = c.clientAborted
		c.clientAborted = true
	case remark.MatchString(line):
		c.skipping = c.clientAborted
		return
	case headed != nil:
		c.skipping = headed[1] == "" || c.clientAborted
	case notice.MatchString(line):
		c.skipping = true
	}
	if !c.skipping && line != "" && len(c.cause) < mostLines && !slices.Contains(c.cause, line) {
		c.cause = append(c.cause, line)
	}
}

// addUnlogged counts the transactions that failed after pgbench was told to finish. It prints those, but
// does not log them.
func (c complaints) addUnlogged(log *Log) {
	unlogged := -log.Failures.Total()
	for _, count := range c.failed {
		unlogged += int64(count)
	}
	unlogged = max(0, unlogged)
	deadlocks := min(max(0, c.deadlocks-log.Failures.Deadlock), unlogged)
	log.Transactions += unlogged
	log.Failures.Deadlock += deadlocks
	log.Failures.Serialization += unlogged - deadlocks
}

func (c complaints) failedAt(s Script) map[string]int {
	counts := map[string]int{}
	for number, count := range c.failed {
		counts[s.place(number)] += count
	}
	return counts
}

// ErrFailed matches the error for a pgbench that ran, and did not end well.
var ErrFailed = errors.New("pgbench failed")

// explain gives the cause of an exit status that is not 0, at its line.
func (c complaints) explain(j Job, status string) error {
	place := j.Script.Name
	var lines []string
	for _, line := range c.cause {
		if m := command.FindStringSubmatch(line); m != nil {
			number, _ := strconv.Atoi(m[1])
			place = j.Script.place(number)
			line = line[len(m[0]):]
		}
		lines = append(lines, line)
	}
	cause := cmp.Or(strings.Join(lines, "\n  "),
		"it gave no reason, and the exit status "+cmp.Or(status, "is lost"))
	if advice := j.refusalAdvice(cause); advice != "" {
		return fault.Inputf("%s: %w: %s\n  %s", place, ErrFailed, cause, advice)
	}
	cause += j.advice(cause)
	if inScript.MatchString(cause) {
		return fault.Inputf("pgbench cannot read %s", strings.ReplaceAll(cause, scriptFile, j.Script.Name))
	}
	return fmt.Errorf("%s: %w: %s", place, ErrFailed, cause)
}

// refusalAdvice is empty unless the server has kept the script within its database.
func (j Job) refusalAdvice(cause string) string {
	switch {
	case outsideWrite.MatchString(cause):
		return experiment.OutsideAdvice
	case j.OnRunningServer && denied.MatchString(cause):
		return cluster.DeniedAdvice
	}
	return ""
}

func (j Job) advice(cause string) string {
	says := func(words string) bool { return strings.Contains(cause, words) }
	var advice string
	switch {
	case !j.goesOn && (says("deadlock detected") || says("could not serialize")):
		advice = "pgbench " + j.Version + " ends a client at that. From 15 on it counts such failures and " +
			"goes on, so use a newer server, or give one as a second --pg"
	case says("duplicate key"), says("already exists"), says("violates check"), says("maximum value"):
		advice = "splab starts pgbench many times on the same data; for fresh data, use --restore on"
	case says(`relation "pgbench_`):
		advice = "For pgbench's tables, add --setup pgbench:SCALE"
	case says("undefined variable"), says(`syntax error at or near ":"`):
		advice = `A variable gets its value from \set, or from --set NAME=VALUE`
	case says("too many clients"), says("connection slots"):
		advice = "Results that are compared have their connections at once; give fewer --clients, " +
			"or --slice off, or raise max_connections"
	case textfile.HasOddSpace(cause):
		advice = "The text has " + textfile.OddSpaceAdvice
	default:
		return ""
	}
	return "\n  " + advice
}
