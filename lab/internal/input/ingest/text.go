package ingest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"splab/lab/internal/textfile"
)

var errNoProfile = errors.New("not a profile: splab reads pprof, perf.data, perf script output, " +
	"folded stacks, flame graphs in SVG, " +
	`and the text of perf report or perf top (rows such as "8.09% postgres [.] AllocSetAlloc")`)

// readText reads whichever text format the start of r has most lines of.
func readText(r io.Reader, event string) (Contents, error) {
	in := bufio.NewReaderSize(textfile.NewReader(r), sniffBytes)
	head, err := peek(in, sniffBytes)
	if err != nil {
		return Contents{}, err
	}
	if len(bytes.TrimSpace(head)) == 0 {
		return Contents{}, errors.New("not a profile: it is empty")
	}
	if isSVG(head) {
		return single(readFlameGraph(in, event))
	}
	split := splitAt('\n')
	if !bytes.Contains(head, []byte("\n")) {
		split = splitAt('\r')
	}
	read, certain := recognise(head, split)
	// A mail may have a backtrace or perf stat's counts beside its profile.
	if !certain {
		if err := refuseOtherText(head, split); err != nil {
			return Contents{}, err
		}
	}
	if read == nil && bytes.IndexByte(head, 0) >= 0 {
		return Contents{}, fmt.Errorf("not a profile: it holds %w", textfile.ErrNUL)
	}
	if read == nil {
		return Contents{}, errNoProfile
	}
	return read(newLines(in, split), event)
}

type textReader func(in *lines, event string) (Contents, error)

// evidence is how much one line says for a format.
type evidence int

const (
	none  evidence = iota
	maybe          // other text has such lines too, now and then
	sure
)

// votes counts a format's lines by their evidence.
type votes [sure + 1]int

// score lets doubtful lines count only when they are at least half of all,
// since a mail has prose that ends in a number.
func (v votes) score() int {
	if v[maybe]+v[sure] >= v[none] {
		return v[maybe] + v[sure]
	}
	return v[sure]
}

// recognise returns the reader for head, or nil, and whether no other tool could have written it.
func recognise(head []byte, split bufio.SplitFunc) (read textReader, certain bool) {
	var report int
	var script, folded votes
	for in := newLines(bytes.NewReader(head), split); in.next(); {
		line := bytes.TrimSpace(in.text)
		if reportEvidence(line) {
			report++
		} else if len(line) > 0 && line[0] != '#' {
			script[scriptEvidence(in.text)]++
			folded[foldedEvidence(line)]++
		}
	}
	switch {
	case report > 0 && report >= script[sure] && report >= folded[sure]:
		return readReport, true
	case script.score() > 0 && script.score() >= folded.score():
		return readScript, script[sure] > 0
	case folded[sure] > 1, folded[sure] == 1 && folded[none] <= 1, folded.score() > folded[none]:
		return readFolded, folded[sure] > folded[none]
	case len(head) == sniffBytes && folded[none] == 1 && bytes.Count(head, []byte(";")) > 1:
		return readFolded, false // one stack, so long that its count is not in sight
	}
	return nil, false
}
