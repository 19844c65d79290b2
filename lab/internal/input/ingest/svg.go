package ingest

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"splab/lab/internal/textfile"
)

// box is one frame of a flame graph, as it is drawn.
type box struct {
	name  string
	count float64 // with all that it calls
	unit  string  // what is counted, usually "samples"
	// Every box of one picture is measured alike, in pixels, percent or counts.
	x, y, width float64
}

const infernoSpace = "http://github.com/jonhoo/inferno"

var (
	svgStart  = regexp.MustCompile(`(?m)(?:^|>)\s*<svg[\s>]`)
	htmlStart = regexp.MustCompile(`(?i)<(?:!doctype html|html[\s>])`)
	// boxLabel is "NAME (COUNT UNIT, SHARE%)". A differential graph adds "; CHANGE%".
	boxLabel = regexp.MustCompile(`(?s)^(?:(.*) )?\((\d[\d,]*(?:\.\d+)?) (.*), [\d.]+%(; [-+]?[\d.]+%)?\)$`)

	errNoFlameGraph = errors.New("this SVG picture is not a flame graph of flamegraph.pl or inferno; " +
		"give the profile that it was drawn from, such as the pprof file or the folded stacks")
	errDifferential = errors.New("this is a differential flame graph, which lacks the stacks that " +
		"vanished; give splab diff the two profiles that went into it, or a flame graph of each")
)

func isSVG(head []byte) bool {
	head = head[:min(len(head), headBytes)]
	return svgStart.Match(head) && !htmlStart.Match(head)
}

// readBoxes finds the rectangles that have a label.
func readBoxes(r io.Reader) ([]box, error) {
	limited := &io.LimitedReader{R: r, N: maxSVGBytes}
	decoder := xml.NewDecoder(limited)
	decoder.Strict = false // flamegraph.pl leaves an & in its title as it is
	// The text is UTF-8 by now, and flamegraph.pl --encoding changes only the declaration.
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }

	var found boxFinder
	for {
		token, err := decoder.Token()
		_, malformed := errors.AsType[*xml.SyntaxError](err)
		switch {
		case limited.N == 0:
			return nil, errLargeSVG
		case malformed:
			return nil, fmt.Errorf("the SVG is damaged or cut short (%s); fetch the whole file again",
				printable(err.Error()))
		case errors.Is(err, io.EOF):
			return found.result()
		case err != nil:
			return nil, err
		}
		if err := found.take(token); err != nil {
			return nil, err
		}
	}
}

// boxFinder pairs each rectangle with the label that comes before it in its group.
type boxFinder struct {
	boxes   []box
	depth   int
	inTitle bool
	label   []byte
	unread  string // the first label of a rectangle that had no count
}

func (f *boxFinder) take(token xml.Token) error {
	switch t := token.(type) {
	case xml.StartElement:
		f.depth++
		if f.depth > maxSVGDepth {
			return errNoFlameGraph
		}
		return f.start(t)
	case xml.CharData:
		if f.inTitle {
			f.label = append(f.label, t...)
		}
	case xml.EndElement:
		f.depth--
		if !f.inTitle {
			f.label = nil
		}
		f.inTitle = false
	}
	return nil
}

func (f *boxFinder) start(element xml.StartElement) error {
	// Early versions of flamegraph.pl have a label only as the argument of a script.
	if call, ok := strings.CutPrefix(attribute(element, "onmouseover"), "s('"); ok {
		f.label = []byte(strings.TrimSuffix(call, "')"))
	}
	switch element.Name.Local {
	case "title":
		f.inTitle = f.depth > 2 // else it is the picture's own
		f.label = nil
	case "rect":
		if len(f.label) > 0 {
			return f.add(strings.TrimSpace(string(textfile.PlainSpaces(f.label))), element)
		}
	}
	return nil
}

func (f *boxFinder) add(label string, rect xml.StartElement) error {
	m := boxLabel.FindStringSubmatch(label)
	if m == nil {
		f.unread = cmp.Or(f.unread, label)
		return nil
	}
	if m[4] != "" {
		return errDifferential
	}
	count := strings.ReplaceAll(m[2], ",", "")
	x := cmp.Or(attribute(rect, "x"), "0")
	width := attribute(rect, "width")
	// inferno also gives the place in counts, which is exact and without --factor.
	if exact := attribute(rect, "fg:w"); exact != "" {
		x = attribute(rect, "fg:x")
		width = exact
		count = exact
	}
	var numbers [4]float64
	for i, text := range []string{count, x, cmp.Or(attribute(rect, "y"), "0"), width} {
		number, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
		if err != nil || !(0 <= number && number < 1<<63) {
			return fmt.Errorf("the frame %q has %q where a number should be; %s",
				excerpt([]byte(label)), excerpt([]byte(text)), giveItsSource)
		}
		numbers[i] = number
	}
	f.boxes = append(f.boxes, box{
		name: m[1], unit: m[3], count: numbers[0], x: numbers[1], y: numbers[2], width: numbers[3],
	})
	return nil
}

func (f *boxFinder) result() ([]box, error) {
	switch {
	case len(f.boxes) == 0:
		return nil, errNoFlameGraph
	case f.unread != "":
		return nil, fmt.Errorf("the frame %q has no count in its title, as with --nameattr; %s",
			excerpt([]byte(f.unread)), giveItsSource)
	}
	return f.boxes, nil
}

// attribute returns an element's attribute, or "". Those of inferno begin with "fg:".
func attribute(element xml.StartElement, name string) string {
	var space string
	if local, ok := strings.CutPrefix(name, "fg:"); ok {
		space = infernoSpace
		name = local
	}
	for _, a := range element.Attr {
		if a.Name == (xml.Name{Space: space, Local: name}) {
			return a.Value
		}
	}
	return ""
}
