package ingest

import (
	"bytes"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"

	"splab/lab/internal/record"
)

// foldedReader reads lines of the form "root;caller;leaf COUNT".
type foldedReader struct {
	frames frames
	ids    map[string]uint32 // by a frame's own spelling
	tally  *tally
	stack  stack
	// counts is each row's sum. It is kept apart from the tally, whose integers
	// need a scale that is known only at the end.
	counts []float64

	lines, twoCounts int
	fractional       bool
	wakers           bool   // some stack went on into that of its waker
	unit             string // what the counts are, if they are known not to be samples
}

// The tools of bcc put these between frames, and flamegraph.pl draws them in grey.
const (
	kernelDelimiter = "-"  // kernel frames follow
	wakerDelimiter  = "--" // the stack of the process that ended the wait follows, from its leaf
)

func newFoldedReader() *foldedReader {
	r := &foldedReader{ids: map[string]uint32{}}
	r.tally = newTally(&r.frames)
	return r
}

func readFolded(in *lines, event string) (Contents, error) {
	if _, err := chooseEvent([]string{""}, event); err != nil {
		return Contents{}, err
	}
	r := newFoldedReader()
	for in.next() {
		line := skipSpace(in.text)
		if len(line) == 0 || line[0] == '#' {
			continue
		}
		names, count, ok := cutCount(line)
		if !ok {
			if ambiguousCount.Match(line) {
				return Contents{}, in.fail(errors.New("the comma in the count could mark thousands or a " +
					"fraction; write 1234 or 1.234"))
			}
			in.skip()
		} else if err := r.add(names, count); err != nil {
			return Contents{}, in.fail(err)
		}
	}
	if err := in.err(); err != nil {
		return Contents{}, err
	}
	if r.lines == 0 {
		return Contents{}, errNoProfile
	}
	if r.lines > 1 && r.twoCounts == r.lines {
		return Contents{}, errors.New("every stack has two counts, as difffolded.pl writes them; " +
			"give splab diff the two files that went into it")
	}
	p, err := r.profile()
	if err == nil {
		in.warnOfSkipped(p)
	}
	return single(p, err)
}

var ambiguousCount = regexp.MustCompile(`;.*\s[1-9]\d{0,2},\d{3}$`)

// cutCount splits a line at its last space, since names have spaces too.
func cutCount(line []byte) (names []byte, count float64, ok bool) {
	i := bytes.LastIndexAny(line, " \t")
	number := string(line[i+1:])
	if i < 1 || number == "" || strings.Trim(number, "0123456789.,eE+-") != "" || number[0] == '-' {
		return nil, 0, false
	}
	if whole, fraction, comma := strings.Cut(number, ","); comma {
		if len(fraction) == 3 && len(whole) <= 3 && whole != "0" {
			return nil, 0, false
		}
		number = whole + "." + fraction
	}
	count, err := strconv.ParseFloat(number, 64)
	return bytes.TrimSpace(line[:i]), count, err == nil
}

// foldedEvidence is sure of a stack, but not of one name with a count.
func foldedEvidence(line []byte) evidence {
	names, _, ok := cutCount(line)
	if !ok || all(names, isDigit) || !bytes.Equal(names, []byte(printable(string(names)))) {
		return none
	}
	if bytes.Count(names, []byte(";")) > bytes.Count(names, []byte("; ")) {
		return sure
	}
	if bytes.ContainsAny(names, ";=") || bytes.HasSuffix(names, []byte(":")) ||
		bytes.ContainsAny(names, " \t,") && !bytes.Contains(names, []byte("::")) {
		return none
	}
	return maybe
}

func (r *foldedReader) add(names []byte, count float64) error {
	r.lines++
	if _, _, ok := cutCount(names); ok {
		r.twoCounts++
	}
	r.fractional = r.fractional || count != math.Trunc(count)
	if count == 0 {
		return nil
	}
	names, _, woken := bytes.Cut(names, []byte(";"+wakerDelimiter+";"))
	r.wakers = r.wakers || woken
	r.stack = r.stack[:0]
	for len(names) > 0 {
		i := bytes.LastIndexByte(names, ';')
		name := bytes.TrimSpace(names[i+1:])
		names = names[:max(i, 0)]
		if string(name) == kernelDelimiter {
			r.markKernel()
			continue
		}
		if len(name) == 0 {
			continue
		}
		if r.stack.depth() == maxDepth {
			return errDeep
		}
		id, ok := r.ids[string(name)]
		if !ok {
			spelling := string(name)
			id = r.frames.id(foldedFrame(spelling))
			r.ids[spelling] = id
		}
		r.stack = r.stack.push(id)
	}
	if len(r.stack) == 0 {
		r.stack = r.stack.push(r.frames.id(frame{name: record.Unknown}))
	}
	if err := r.tally.add(r.stack, 0, 0); err != nil {
		return err
	}
	if len(r.counts) < len(r.tally.rows) {
		r.counts = append(r.counts, 0)
	}
	r.counts[r.tally.index[string(r.stack)]] += count
	return nil
}

// markKernel moves the frames so far, which are the innermost, into the kernel.
func (r *foldedReader) markKernel() {
	inner := r.stack
	r.stack = nil
	for i := range inner.depth() {
		r.stack = r.stack.push(r.frames.id(frame{r.frames.list[inner.at(i)].name, record.KernelFile}))
	}
}

// foldedFrame undoes the habits of the FlameGraph scripts: "f_[k]" is in the
// kernel, "[libc.so.6]" is some function of that module, DTrace writes
// "module`function", and bpftrace "function+OFFSET".
func foldedFrame(name string) frame {
	name, kernel := strings.CutSuffix(name, "_[k]")
	for _, mark := range []string{"_[j]", "_[i]", "_[w]"} {
		name = strings.TrimSuffix(name, mark)
	}
	if i := strings.LastIndexByte(name, '+'); i > 0 && all([]byte(name[i+1:]), isDigit) {
		name = name[:i]
	}
	if module, function, ok := strings.Cut(name, "`"); ok && !strings.Contains(module, " ") {
		return newFrame(function, module, kernel)
	}
	switch name {
	case record.Unknown, record.Unlisted, record.Waiting, record.Kernel:
	default:
		if len(name) > 2 && name[0] == '[' && name[len(name)-1] == ']' && !strings.Contains(name, " ") {
			return newFrame(record.Unknown, name[1:len(name)-1], kernel)
		}
	}
	return newFrame(name, "", kernel)
}
