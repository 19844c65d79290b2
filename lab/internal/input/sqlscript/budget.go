package sqlscript

import "fmt"

// The limits on all the scripts of one experiment, far above real use. They keep
// a few lines that include or expand each other from filling memory.
const (
	// MostBytes counts a file or a script each time that it is read.
	MostBytes      = 1 << 30
	mostStatements = 10_000_000
	mostIncludes   = 50_000
	// MostExpanded is for the text that variables or parameters stand for.
	MostExpanded = 64 << 20
)

// Budget counts what the Readers that share it have read.
type Budget struct{ bytes, statements, includes, expanded int }

// exceeded names a limit that has been passed, or is nil.
func (b *Budget) exceeded() error {
	switch {
	case b.bytes > MostBytes:
		return fmt.Errorf("the scripts come to more than the limit of %d MiB; "+
			"make large data with generate_series", MostBytes>>20)
	case b.statements > mostStatements:
		return fmt.Errorf("the scripts have more than the limit of %d statements; load rows with COPY",
			mostStatements)
	case b.includes > mostIncludes:
		return fmt.Errorf("files are included more than the limit of %d times; "+
			"look for ones that include each other", mostIncludes)
	case b.expanded > MostExpanded:
		return fmt.Errorf("variables expand to more than the limit of %d MiB; put long values in a table",
			MostExpanded>>20)
	}
	return nil
}
