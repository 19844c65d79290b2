package ingest

import (
	"bytes"
	"strconv"
)

// perf pads an address to 16 columns after a space, and a period to 10. With
// the time or the event left out, only that tells the numbers apart.
const (
	addressWidth = 17
	periodWidth  = 11
	maxPid       = 1 << 22
)

// header is the line that starts a sample of perf script:
//
//	COMMAND PID[/TID] [CPU] TIME: PERIOD EVENT: REST
//
// Any part may be missing, and the command may have spaces, digits and colons.
type header struct {
	command, task, time []byte
	event, rest         []byte
	period              int64 // 0 when not given
	anchored            bool  // it has a time or an event
	sideband            bool  // it is a note such as PERF_RECORD_MMAP, not a sample
}

// word is a run of text between spaces.
type word struct {
	text  []byte
	end   int // its offset in the line
	width int // with the spaces before it
}

func nextWord(line []byte, from int) word {
	start := from
	for start < len(line) && isSpace(line[start]) {
		start++
	}
	end := start
	for end < len(line) && !isSpace(line[end]) {
		end++
	}
	return word{line[start:end], end, end - from}
}

func (w word) isNumber() bool { return all(w.text, isDigit) }
func (w word) isAddress() bool {
	return w.width >= addressWidth && len(w.text) <= 16 && all(w.text, isHex)
}
func (w word) isLabel() bool {
	return len(w.text) > 1 && w.text[len(w.text)-1] == ':' && w.text[len(w.text)-2] != ':'
}

// isTime accepts "513.935068:".
func (w word) isTime() bool {
	if !w.isLabel() {
		return false
	}
	seconds, fraction, ok := bytes.Cut(w.text[:len(w.text)-1], []byte("."))
	return ok && all(seconds, isDigit) && all(fraction, isDigit)
}

// isCPU accepts "[003]" and "[-01]".
func (w word) isCPU() bool {
	n := len(w.text)
	return n > 2 && w.text[0] == '[' && w.text[n-1] == ']' &&
		all(bytes.TrimPrefix(w.text[1:n-1], []byte("-")), isDigit)
}

// isTask accepts "4711", "4711/4712" and "-1/-1".
func (w word) isTask() bool {
	return all(w.text, func(c byte) bool { return isDigit(c) || c == '/' || c == '-' })
}

// parseHeader reads a line that has a time or an event, or else some field
// before an address.
func parseHeader(line []byte) (header, bool) {
	var room [16]word // a command has at most 15 bytes, and so 8 words
	words := room[:0]
	label := -1
	address := -1
	for w := nextWord(line, 0); len(w.text) > 0 && len(words) < len(room); w = nextWord(line, w.end) {
		if w.isTime() {
			return afterTime(line, words, w), true
		}
		// A command's word can end in a colon too. The event is the last such word
		// up to the first that follows a number.
		if address < 0 && w.isLabel() && (label < 1 || !words[label-1].isTask() && !words[label-1].isCPU()) {
			label = len(words)
		}
		if address < 0 && len(words) > 0 && w.isAddress() {
			address = len(words)
		}
		words = append(words, w)
	}
	if label >= 0 {
		w := words[label]
		rest := line[w.end:]
		_, framed := inlineFrame(rest)
		if framed || len(rest) == 0 || label > 0 && bytes.Count(w.text, []byte(":")) > 1 {
			h := beforeEvent(line, words[:label])
			h.event = w.text[:len(w.text)-1]
			h.rest = rest
			h.anchored = true
			return h, true
		}
	}
	if len(words) > 0 && bytes.HasPrefix(words[0].text, []byte("PERF_RECORD_")) {
		return header{sideband: true}, true
	}
	if address > 0 {
		h := beforeEvent(line, words[:address])
		h.rest = line[words[address-1].end:]
		return h, true
	}
	return header{}, false
}

// parseBareHeader reads a line that is known to be a header by its place only.
func parseBareHeader(line []byte) header {
	var words []word
	for w := nextWord(line, 0); len(w.text) > 0 && len(words) < 16; w = nextWord(line, w.end) {
		words = append(words, w)
	}
	return beforeEvent(line, words)
}

func afterTime(line []byte, before []word, time word) header {
	h := header{command: command(line, before), time: time.text[:len(time.text)-1], anchored: true}
	if n := len(before); n > 0 && before[n-1].isTask() {
		h.task = before[n-1].text
	}
	end := time.end
	w := nextWord(line, end)
	if bytes.HasPrefix(w.text, []byte("PERF_RECORD_")) {
		h.sideband = true
		h.rest = line[end:]
		return h
	}
	// A number is a period unless it is an address that has no letter in it.
	next := nextWord(line, w.end)
	if w.isNumber() && (next.isLabel() || len(next.text) == 0 || !w.isAddress() && all(next.text, isHex)) {
		h.period = parsePeriod(w)
		end = w.end
		w = next
	}
	if w.isLabel() {
		h.event = w.text[:len(w.text)-1]
		end = w.end
	}
	h.rest = line[end:]
	return h
}

// beforeEvent reads the command and the period of a header with no time, where
// a last number is either the period or the process id.
func beforeEvent(line []byte, words []word) header {
	var h header
	if n := len(words); n > 0 && words[n-1].isNumber() {
		last := words[n-1]
		afterTask := n > 1 && (words[n-2].isCPU() || words[n-2].isTask() && len(words[n-2].text) > 2)
		period := parsePeriod(last)
		if afterTask || period > maxPid || last.width >= periodWidth ||
			n == 1 && last.width == periodWidth-1 {
			h.period = period
			words = words[:n-1]
		}
	}
	h.command = command(line, words)
	return h
}

// parsePeriod gives the largest int64 for a number beyond it, which the tally
// then refuses.
func parsePeriod(w word) int64 {
	period, _ := strconv.ParseInt(string(w.text), 10, 64)
	return period
}

// command returns what comes before the process id and the CPU.
func command(line []byte, words []word) []byte {
	n := len(words)
	if n > 1 && words[n-1].isCPU() {
		n--
	} else if n > 2 && len(words[n-1].text) <= 2 && !words[n-1].isTask() &&
		(words[n-2].isTask() || words[n-2].isCPU()) {
		return command(line, words[:n-1]) // the K or U of -F +misc
	}
	if n > 0 && words[n-1].isTask() {
		n--
	}
	if n == 0 {
		return nil
	}
	return skipSpace(line[:words[n-1].end])
}

// scriptEvidence tells how much a line looks like perf script's.
func scriptEvidence(line []byte) evidence {
	h, isHeader := parseHeader(line)
	if !isHeader {
		h.rest = line
	}
	f, framed := cutFrame(h.rest)
	framed = framed && f.plausible()
	if isHeader {
		f, framed = inlineFrame(h.rest)
	}
	switch {
	case framed && f.hasModulePath() && f.width >= 8, framed && f.hasModule() && h.anchored,
		framed && h.anchored && f.width >= addressWidth,
		h.period > 0 && (isClock(string(h.event)) || isCycles(string(h.event))):
		return sure
	case framed && (f.width >= addressWidth || f.hasModule()):
		return maybe
	}
	return none
}
