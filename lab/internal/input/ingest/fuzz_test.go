package ingest

import (
	"io"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
)

// fuzz holds a reader to its promise: an error, or a valid profile with weight.
func fuzz(f *testing.F, read func(io.Reader) (*profile.Profile, error), seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data string) {
		p, err := read(strings.NewReader(data))
		if err != nil {
			return
		}
		if err := p.CheckValid(); err != nil {
			t.Fatal(err)
		}
		if err := checkSamples(p); err != nil {
			t.Fatal(err)
		}
	})
}

func fuzzText(f *testing.F, read textReader, seeds ...string) {
	fuzz(f, func(r io.Reader) (*profile.Profile, error) {
		contents, err := read(newLines(r, splitAt('\n')), "")
		if err == nil {
			_, _ = contents.Nth(contents.Len())
		}
		return usual(contents, err)
	}, seeds...)
}

func FuzzScript(f *testing.F) {
	fuzzText(f, readScript, fixture(f, "script.txt"),
		"  dd 1/1 [0] 10 cycles:            401120 f+0x2a (/a)\n", "dd\n"+frameF)
}

func FuzzReport(f *testing.F) {
	fuzzText(f, readReport, fixture(f, "report.txt"),
		"Samples: 9 of events 'a, b'\nOverhead Samples Symbol\n> 1,5% 2% 3 4 [k]\n> f\n",
		"Overhead Symbol  Overhead Symbol\n9% [.] f\t8% [.] g\n\t\t7% [.] h\n")
}

func FuzzFolded(f *testing.F) {
	fuzzText(f, readFolded, fixture(f, "stacks.folded"), "a`b;[c] 1.5e3\n", "a;-;b+4;--;c 1\n")
}

func FuzzFlameGraph(f *testing.F) {
	fuzz(f, func(r io.Reader) (*profile.Profile, error) { return readFlameGraph(r, "") },
		picture(drawn(perlFrame, usualFrames...)), picture(drawn(infernoFrame, usualFrames...)))
}

func FuzzPprof(f *testing.F) {
	fuzz(f, func(r io.Reader) (*profile.Profile, error) { return readPprof(r, "") },
		pprofOf("samples/count cpu/nanoseconds", 3, 750), pprofOf("a_sample/count a_event/count", 1, 2))
}

func FuzzRecognise(f *testing.F) {
	f.Add([]byte(fixture(f, "script.txt") + fixture(f, "report.txt") + fixture(f, "stacks.folded")))
	f.Add([]byte(pprofOf("samples/count", 3)))
	f.Fuzz(func(t *testing.T, head []byte) {
		if isPprof(head) && isPerfData(head) {
			t.Error("taken for both pprof and perf.data")
		}
		_, _ = recognise(head, splitAt('\n'))
		_ = refuseOtherBinary(head)
		_ = refuseOtherText(head, splitAt('\n'))
	})
}
