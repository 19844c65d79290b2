package sqlscript

import (
	"errors"
	"io"
	"maps"
	"strings"
)

// Source is a script that can be read more than once.
type Source struct {
	Name string
	// Line is that of its first character, as a script may be within another file.
	Line int
	Open func() (io.ReadCloser, error)
	// Unpacker names the program, such as gzip, whose work Open does. It is empty for a plain file.
	Unpacker string
}

// Text is a Source in memory.
func Text(name string, line int, text string) Source {
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
	return Source{Name: name, Line: line, Open: open}
}

// Files finds what a script names. from is the script's own name.
type Files interface {
	// Script is for \i and \ir.
	Script(from, name string) (Source, error)
	// Data gives the absolute path of a file for \copy.
	Data(from, name string) (string, error)
}

// Part is some of a script, with all that it takes to read that.
type Part struct {
	Source
	// Files may be nil, and a script then names none.
	Files Files
	// Vars are those known at the start of the script. They choose what \i reads.
	Vars Vars
	// Placeholder, if set, is told of each ${name} outside comments, and of the
	// quote that it stands in: 0, '\'', '"' or '$'.
	Placeholder func(name string, quote byte) error
	// WithoutRows gives only the last, empty piece of each COPY's rows, which is quicker.
	WithoutRows bool
	// From and To count pieces as WithoutRows gives them. A zero To stands for the end.
	From, To int
}

// errEnough ends a scan early.
var errEnough = errors.New("enough")

// Scan calls each for the pieces in order. It returns the variables that are known
// at the end without running anything.
func (p Part) Scan(each func(Piece) error) (Vars, error) {
	s := &scanner{Part: p, labelsOwnLine: true}
	s.Vars = Vars{}
	maps.Copy(s.Vars, p.Vars)
	count := 0
	s.each = func(piece Piece) error {
		if piece.Kind == Rows && !piece.Ended {
			if count < p.From {
				return nil
			}
			return each(piece)
		}
		count++
		if count <= p.From {
			return nil
		}
		if err := each(piece); err != nil || count != p.To {
			return err
		}
		return errEnough
	}
	if err := s.read(p.Source); !errors.Is(err, errEnough) {
		return s.Vars, err
	}
	return s.Vars, nil
}

// The limits on what is held in memory, far above real use.
const (
	MostBytes  = 1 << 30
	mostPieces = 10_000_000
)

// Pieces is Scan, for a part that is small enough to keep.
func (p Part) Pieces() ([]Piece, Vars, error) {
	var pieces []Piece
	size := 0
	vars, err := p.Scan(func(piece Piece) error {
		size += len(piece.Text)
		if size > MostBytes || len(pieces) == mostPieces {
			return piece.Errorf("what is timed comes to more than the limit of %d MiB or %d statements; "+
				`give data as --setup, or put a line \timing after it`, MostBytes>>20, mostPieces)
		}
		pieces = append(pieces, piece)
		return nil
	})
	return pieces, vars, err
}
