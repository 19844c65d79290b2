package ingest

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"splab/lab/internal/record"

	"github.com/google/pprof/profile"
)

// scriptEvent is the samples of one event.
type scriptEvent struct {
	name     string
	tally    *tally
	commands commands
	periods  int64 // how many samples gave a period
	located  bool  // some sample had a frame

	// Its lines, to be reported if it turns out to be no event.
	lines  int
	number int
	text   []byte
}

// scriptReader reads the output of perf script. A sample is a header line and
// then a frame a line, or without call graphs, one line with both.
type scriptReader struct {
	in     *lines
	frames frames
	cache  frameCache
	events []*scriptEvent
	byName map[string]*scriptEvent

	// bare takes the stacks that have no header with a time or an event. They are
	// the profile if perf was told to print neither. Among samples that have
	// one, they are the remains of samples whose header was lost.
	bare *scriptEvent

	// The sample being read. It has none when event is nil.
	event   *scriptEvent
	command []byte
	period  int64 // 0 when not given
	stack   stack
	inline  bool // the stack is the frame on the header's own line
	spaced  bool // a blank line came straight after the header

	// held is a line that is a header only if a frame comes next.
	held       []byte
	heldNumber int
}

func readScript(in *lines, event string) (Contents, error) {
	r := &scriptReader{in: in, byName: map[string]*scriptEvent{}}
	r.bare = r.newEvent("")
	for in.next() {
		if err := r.line(in.text); err != nil {
			return Contents{}, in.fail(err)
		}
	}
	if err := in.err(); err != nil {
		return Contents{}, err
	}
	r.dropHeld()
	if err := r.endSample(); err != nil {
		return Contents{}, in.fail(err)
	}
	return single(r.profile(event))
}

func (r *scriptReader) newEvent(name string) *scriptEvent {
	return &scriptEvent{name: name, tally: newTally(&r.frames), commands: commands{}}
}

func (r *scriptReader) line(text []byte) error {
	if len(text) == 0 {
		r.dropHeld()
		// Text that went through mail may have a blank line after every line.
		r.spaced = r.spaced || r.event != nil && len(r.stack) == 0
		if r.spaced {
			return nil
		}
		return r.endSample()
	}
	if text[0] == '\t' {
		if f, ok := cutFrame(text); ok && f.plausible() {
			return r.frame(f)
		}
	}
	if text[0] == '#' {
		return nil
	}
	if h, ok := parseHeader(text); ok {
		return r.header(h)
	}
	if f, ok := cutFrame(text); ok && f.plausible() {
		switch {
		case f.width == addressWidth && text[0] == ' ' && len(r.held) == 0 && (r.event == nil || r.inline):
			// With no field before the address and no call graph, a line is a sample.
			return r.header(header{rest: text})
		case f.width >= addressWidth || f.hasModule() || r.event != nil && isSpace(text[0]):
			return r.frame(f)
		}
	}
	switch {
	case r.event != nil && isSourceLine(text):
	case r.event != nil && !r.inline:
		r.in.skip()
	default:
		r.dropHeld()
		r.held = append(r.held, text...)
		r.heldNumber = r.in.number
	}
	return nil
}

// isSourceLine knows what -F +srcline prints under a frame: "  aset.c:740" or
// "  libc.so.6[7f3a]".
func isSourceLine(text []byte) bool {
	place, ok := bytes.CutPrefix(bytes.TrimSuffix(text, []byte(" (inlined)")), []byte("  "))
	return ok && (bytes.HasSuffix(place, []byte("]")) ||
		all(place[bytes.LastIndexByte(place, ':')+1:], isDigit))
}

func (r *scriptReader) dropHeld() {
	if len(r.held) > 0 {
		r.in.skipEarlier(r.heldNumber, r.held, 1)
		r.held = r.held[:0]
	}
}

func (r *scriptReader) header(h header) error {
	r.dropHeld()
	if err := r.endSample(); err != nil || h.sideband {
		return err
	}
	if !h.anchored {
		r.event = r.bare
	} else if r.event = r.byName[string(h.event)]; r.event == nil {
		if len(r.events) == maxEvents {
			return errEvents
		}
		r.event = r.newEvent(string(h.event))
		r.events = append(r.events, r.event)
		r.byName[r.event.name] = r.event
	}
	r.event.noteLine(r.in)
	r.command = append(r.command, h.command...)
	r.period = h.period
	if f, ok := inlineFrame(h.rest); ok {
		r.stack = r.stack.push(r.cache.id(&r.frames, f))
		r.inline = true
	}
	return nil
}

func (r *scriptReader) frame(f frameText) error {
	if r.event == nil || r.inline && len(r.held) > 0 {
		h := parseBareHeader(r.held)
		r.held = r.held[:0] // h stays valid until the next line is held
		if err := r.header(h); err != nil {
			return err
		}
	} else {
		r.event.noteLine(r.in)
	}
	if r.inline {
		// What looked like a frame beside the header was a data address.
		r.stack = r.stack[:0]
		r.inline = false
	}
	if r.stack.depth() == maxDepth {
		return errDeep
	}
	r.stack = r.stack.push(r.cache.id(&r.frames, f))
	return nil
}

func (e *scriptEvent) noteLine(in *lines) {
	e.lines++
	if e.lines == 1 {
		e.number = in.number
		e.text = []byte(excerpt(in.text))
	}
}

func (r *scriptReader) endSample() error {
	e := r.event
	if e == nil {
		return nil
	}
	if len(r.stack) == 0 {
		r.stack = r.stack.push(r.frames.id(frame{name: record.Unknown}))
	} else {
		e.located = true
	}
	if r.period > 0 {
		e.periods++
	}
	e.commands.add(r.command, max(r.period, 1))
	err := e.tally.add(r.stack, 1, r.period)
	r.event = nil
	r.command = r.command[:0]
	r.stack = r.stack[:0]
	r.inline = false
	r.spaced = false
	return err
}

func (r *scriptReader) profile(wish string) (*profile.Profile, error) {
	// An event with no frame at all is a line of prose with a colon, or a
	// tracepoint that was printed without its address.
	events := slices.DeleteFunc(slices.Clone(r.events), func(e *scriptEvent) bool { return !e.located })
	switch {
	case len(events) > 0:
		r.in.skipEarlier(r.bare.number, r.bare.text, r.bare.lines)
	case r.bare.located:
		events = append(events, r.bare)
	default:
		return nil, errors.New("it has no sample with a function in it; perf script needs the fields ip " +
			"and sym (-F +ip,+sym,+dso)")
	}
	for _, e := range r.events {
		if !e.located {
			r.in.skipEarlier(e.number, e.text, e.lines)
		}
	}
	// Of the two kinds of core in a hybrid CPU, this prefers the busier.
	slices.SortStableFunc(events, func(a, b *scriptEvent) int {
		return cmp.Compare(b.tally.samples, a.tally.samples)
	})
	var names []string
	for _, e := range events {
		names = append(names, e.name)
	}
	chosen, err := chooseEvent(names, wish)
	if err != nil {
		return nil, err
	}
	e := events[chosen]
	// One record of time off the CPU is the sum of many waits, and not a sample.
	isOffCPU := baseEvent(e.name) == perfOffCPUEvent && e.weight() != nil
	p := e.tally.profile(!isOffCPU, e.weight())
	if isOffCPU {
		markWaiting(p)
	}
	noteEvent(p, names, chosen, wish)
	if e.periods > 0 && e.periods < e.tally.samples {
		warnOfGuess(p, "", "only %d of %d samples have a period, so all were given the same weight",
			e.periods, e.tally.samples)
	}
	e.commands.warnOfSeveral(p)
	r.in.warnOfSkipped(p)
	return p, nil
}

// weight is what the periods measure, or nil when some sample has none.
func (e *scriptEvent) weight() *profile.ValueType {
	switch {
	case e.periods < e.tally.samples:
		return nil
	case isClock(e.name):
		return &profile.ValueType{Type: "cpu", Unit: "nanoseconds"}
	}
	return &profile.ValueType{Type: cmp.Or(printable(e.name), "period"), Unit: "count"}
}
