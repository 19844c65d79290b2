// Package extension carries the sources of the C extensions, so that a splab
// binary can build them against any server. It is not a public API.
package extension

import "embed"

// Sources holds spi_test at the top, splab_probe under probe/ and splab_guard under guard/.
//
//go:embed Makefile config/* *.control *.sql src/*.[ch]
//go:embed probe/Makefile probe/config/* probe/*.control probe/*.sql probe/src/*.c probe/src/*/*.[ch]
//go:embed guard/Makefile guard/src/*.[ch]
var Sources embed.FS

// Template holds, under template/, what `splab new --extension` starts from.
//
//go:embed template/Makefile template/*.c template/*.control template/*.sql template/*.toml
var Template embed.FS

// TemplateName stands there for the new extension's.
const TemplateName = "my_extension"
