package ingest

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/google/pprof/profile"

	"splab/lab/internal/textfile"
)

var errNoProfile = errors.New("not a profile: splab reads pprof, perf.data, perf script output, folded stacks, " +
	`and the text of perf report or perf top (rows such as "8.09% postgres [.] AllocSetAlloc")`)

// readText reads whichever text format the start of r has most lines of.
func readText(r io.Reader, event string) (*profile.Profile, error) {
	in := bufio.NewReaderSize(textfile.NewReader(r), sniffBytes)
	head, err := peek(in, sniffBytes)
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(head)) == 0 {
		return nil, errors.New("not a profile: it is empty")
	}
	split := splitAt('\n')
	if !bytes.Contains(head, []byte("\n")) {
		split = splitAt('\r')
	}
	read := recognise(head, split)
	if read == nil {
		return nil, errNoProfile
	}
	return read(newLines(in, split), event)
}

type textReader func(in *lines, event string) (*profile.Profile, error)

// recognise returns the reader for head, or nil. It counts only lines that
// could hardly be anything else, as a mail has prose that ends in a number.
func recognise(head []byte, split bufio.SplitFunc) textReader {
	var total, report, script, stacks, names int
	for in := newLines(bytes.NewReader(head), split); in.next(); {
		line := bytes.TrimSpace(in.text)
		if len(line) == 0 {
			continue
		}
		switch frames := foldedEvidence(line); {
		case reportEvidence(line):
			report++
		case line[0] == '#':
			continue
		case scriptEvidence(in.text):
			script++
		case frames > 1:
			stacks++
		case frames == 1:
			names++
		}
		total++
	}
	folded := stacks + names
	if stacks < 2 && (2*folded < total || stacks == 0 && 2*folded == total) {
		folded = 0
	}
	switch {
	case report > 0 && report >= script && report >= stacks:
		return readReport
	case script > 0 && script >= folded:
		return readScript
	case folded > 0, len(head) == sniffBytes && total == 1 && bytes.Count(head, []byte(";")) > 1:
		// The second is one stack so long that its count is not in sight.
		return readFolded
	}
	return nil
}
