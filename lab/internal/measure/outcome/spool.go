package outcome

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
)

// mostSpooled bounds the file, whose directory may be in memory. Rows that do not fit keep only their digest.
const mostSpooled = 2 << 30

// Spool is a temporary file that holds one set of rows after another. It has no name, so that the user's
// data cannot outlast the process. Each value is its length plus one, or zero for NULL, and then its bytes.
// A nil Spool keeps no rows.
type Spool struct {
	file *os.File
	size int64
}

// NewSpool makes an empty one, which the caller must close.
func NewSpool() (*Spool, error) {
	file, err := os.CreateTemp("", "splab-rows-")
	if err != nil {
		return nil, err
	}
	return &Spool{file: file}, os.Remove(file.Name())
}

// Close frees the file's space.
func (s *Spool) Close() error { return s.file.Close() }

// extent is one set of rows in a spool, while it is written and afterwards.
type extent struct {
	spool       *Spool
	start, size int64
	// blocks has the size of each write, which is of whole rows.
	blocks  []int
	pending []byte
	// lost is set if the rows did not fit.
	lost bool
}

const bufferSize = 256 << 10

// begin starts a set of rows, which must be flushed before the next begins.
func (s *Spool) begin() extent {
	if s == nil {
		return extent{lost: true}
	}
	return extent{spool: s, start: s.size}
}

func (e *extent) write(row [][]byte) {
	for _, value := range row {
		if value == nil {
			e.pending = append(e.pending, 0)
		} else {
			e.pending = append(binary.AppendUvarint(e.pending, uint64(len(value))+1), value...)
		}
	}
	if len(e.pending) >= bufferSize {
		e.flush()
	}
}

// flush gives the rows up if the disk is full, as the run needs that space more.
func (e *extent) flush() {
	pending := e.pending
	e.pending = e.pending[:0]
	if e.lost {
		return
	}
	_, err := e.spool.file.WriteAt(pending, e.start+e.size)
	e.size += int64(len(pending))
	e.blocks = append(e.blocks, len(pending))
	if e.lost = err != nil || e.start+e.size > mostSpooled; e.lost {
		e.size = 0
		_ = e.spool.file.Truncate(e.start) // The space is freed on closing in any case.
	}
	e.spool.size = e.start + e.size
}

// errLost is the error for reading rows that did not fit.
var errLost = errors.New("the rows were too many to keep")

// read visits the rows, which have that width. The values are valid only during each call.
func (e *extent) read(width int, visit func(row [][]byte)) error {
	if e.lost {
		return errLost
	}
	row := make([][]byte, width)
	var block []byte
	offset := e.start
	for _, size := range e.blocks {
		block = slices.Grow(block[:0], size)[:size]
		if _, err := e.spool.file.ReadAt(block, offset); err != nil {
			return err
		}
		offset += int64(size)
		for rest := block; len(rest) > 0; visit(row) {
			for i := range row {
				length, used := binary.Uvarint(rest)
				if row[i], rest = nil, rest[used:]; length > 0 {
					row[i], rest = rest[:length-1], rest[length-1:]
				}
			}
		}
	}
	return nil
}
