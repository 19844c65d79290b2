// Package extension carries the sources of the C extensions, so that a splab
// binary can build them against any server. It is not a public API.
package extension

import "embed"

// Sources holds spi_test at the top and splab_probe under probe/.
//
//go:embed Makefile config/* *.control *.sql src/*.[ch]
//go:embed probe/Makefile probe/config/* probe/*.control probe/*.sql probe/src/*.[ch]
var Sources embed.FS
