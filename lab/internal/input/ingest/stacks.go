package ingest

import (
	"encoding/binary"
	"math"
	"path"
	"strings"
	"unicode"

	"splab/lab/internal/record"

	"github.com/google/pprof/profile"
)

// frame is a function in a module, which is empty when it is not known.
// Addresses are dropped, so that stacks merge.
type frame struct{ name, module string }

// newFrame spells unnamed functions and the kernel as splab does. It replaces
// control characters, because names are printed on terminals.
func newFrame(name, module string, kernel bool) frame {
	module = strings.TrimSuffix(module, " (deleted)")
	base := path.Base(module)
	switch {
	case kernel, base == record.Kernel, strings.HasPrefix(base, "[kernel."),
		strings.HasPrefix(base, "[guest.kernel"),
		strings.HasPrefix(base, "vmlinux"), strings.HasSuffix(base, ".ko"), strings.Contains(base, ".ko."):
		module = record.KernelFile
	case module == record.Unknown:
		module = ""
	}
	address, ok := strings.CutPrefix(name, "0x")
	if name == "" || ok && all([]byte(address), isHex) || strings.Trim(name, "0") == "" {
		name = record.Unknown
	}
	return frame{printable(name), printable(module)}
}

func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, s)
}

// frames numbers the distinct frames of a file, from 0.
type frames struct {
	list []frame
	ids  map[frame]uint32
	kept int64 // bytes, roughly, that frames and stacks will take in the profile
}

func (f *frames) id(fr frame) uint32 {
	id, ok := f.ids[fr]
	if !ok {
		if f.ids == nil {
			f.ids = map[frame]uint32{}
		}
		id = uint32(len(f.list))
		f.list = append(f.list, fr)
		f.ids[fr] = id
		f.kept += int64(len(fr.name)+len(fr.module)) + 400
	}
	return id
}

// stack is frame ids, leaf first, packed so that it can be a map's key.
type stack []byte

func (s stack) push(id uint32) stack { return binary.LittleEndian.AppendUint32(s, id) }
func (s stack) at(i int) uint32      { return binary.LittleEndian.Uint32(s[4*i:]) }
func (s stack) depth() int           { return len(s) / 4 }

// tally adds up samples and weight by distinct stack.
type tally struct {
	frames          *frames
	rows            []tallyRow // in order of first sight
	index           map[string]int
	samples, weight int64
}

type tallyRow struct {
	stack           string
	samples, weight int64
}

func newTally(f *frames) *tally { return &tally{frames: f, index: map[string]int{}} }

func (t *tally) add(s stack, samples, weight int64) error {
	if weight > math.MaxInt64-t.weight || samples > math.MaxInt64-t.samples {
		return errOverflow
	}
	i, ok := t.index[string(s)]
	if !ok {
		t.frames.kept += int64(3*len(s)) + 200
		if t.frames.kept > maxKeptBytes {
			return errKept
		}
		i = len(t.rows)
		t.rows = append(t.rows, tallyRow{stack: string(s)})
		t.index[t.rows[i].stack] = i
	}
	t.rows[i].samples += samples
	t.rows[i].weight += weight
	t.samples += samples
	t.weight += weight
	return nil
}

// profile has sample counts when counted is true, and then a weight unless
// that is nil.
func (t *tally) profile(counted bool, weight *profile.ValueType) *profile.Profile {
	builder := record.NewProfileBuilder()
	p := builder.Profile
	if counted {
		p.SampleType = append(p.SampleType, &profile.ValueType{Type: "samples", Unit: "count"})
	}
	if weight != nil {
		p.SampleType = append(p.SampleType, weight)
	}
	locations := make([]*profile.Location, len(t.frames.list))
	for _, row := range t.rows {
		ids := stack(row.stack)
		s := &profile.Sample{Location: make([]*profile.Location, ids.depth())}
		if counted {
			s.Value = append(s.Value, row.samples)
		}
		if weight != nil {
			s.Value = append(s.Value, row.weight)
		}
		for i := range s.Location {
			id := ids.at(i)
			if locations[id] == nil {
				f := t.frames.list[id]
				locations[id] = builder.Location(record.Site{
					Region: record.Region{File: f.module}, Name: f.name,
				})
			}
			s.Location[i] = locations[id]
		}
		p.Sample = append(p.Sample, s)
	}
	return p
}
