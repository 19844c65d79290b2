// Package lessons carries the course of `splab learn`. It is not a public API.
//
// # Writing a lesson
//
// A lesson is NAME.md beside an experiment, NAME.toml. `splab learn NAME.md` runs it. To add one
// to the course, put both here with the next number, as in 9-NAME.md.
//
// The first line is the title, and the first paragraph the summary. The file is a text/template
// with the actions below. Raw HTML is left out.
//
//	# Two ways
//
//	Is the scan API worth it?
//
//	{{code "src/core_scan.c" "table_beginscan" "table_endscan"}}
//
//	{{ask "Which is faster?" "sql: the query" "core: the scan"}}
//
//	{{measure}}
//
//	{{ladder}}
//
//	{{reveal (fastest "sql" "core")}} {{versus "core" "sql"}}.
//
//	{{usually "sql" "core"}}
//
//	{{try "--set rows=1000000"}}
//
// Put ask, measure and the actions that give a table or code in a paragraph of their own. Write
// no time or ranking in the prose, and back each claim that rests on one with usually. A claim
// about internals names its file and function. Those here hold for the source of 13, 15 and 18.
//
// # Actions at any point
//
//	code FILE FROM TO             the lines of extension/FILE, or of "experiment", from the only one
//	                              that contains FROM to the next that contains TO
//	ask QUESTION "KEY: LABEL"...  a prediction; it waits for the answer only on a terminal
//	reveal KEY                    the answer to the last ask; an empty key if the run cannot tell
//	psql SQL                      the SQL and its last result
//	table SQL, value SQL          only the result, or its one value
//	refused SQL                   SQL that must fail, and the error
//	unusual TEXT                  a note that the result is not the usual one
//	measure                       runs the experiment, once
//
// All SQL runs in one session, in an empty database on a server apart from the one that is timed.
//
// # Actions after measure
//
// A, B and V are variants. Comparisons use the paired ratio and its verdict.
//
//	ladder                        every variant's time, and the run's warnings
//	finding V...                  the report's finding, as if only those variants had run
//	versus A B                    a clause such as "A takes R times as long as B", with the interval
//	usually A B                   nothing if A is slower than B, else a note of what happened
//	slower A B                    for if: A is clearly slower
//	far A B FACTOR                for if: they are clearly more than FACTOR apart
//	fastest V...                  the one that clearly beats the rest, or an empty key
//	fit V...                      a cost for each row and each fetch, fitted and drawn; the names
//	                              end in the batch size, as in fetch-50
//	costs                         categories by variants
//	costlier V CATEGORY CATEGORY  the clearly larger of the two, or an empty key
//	gap A B                       a sentence on where A's extra time goes
//	callers V CATEGORY            who asked for that work, with calls and bytes if those were counted
//	lines V                       the costliest lines of PL/pgSQL, with their calls and text
//	count V NAME                  a count per unit, or an empty key if it is missing
//	path V FROM TO                the busiest call path between two functions
//	inside V ROOT "FUNC: TEXT"... the time in and below each function, under ROOT
//	major                         the server's major version
//	try FLAGS                     the command that runs the experiment again with those flags
//
// Name exported functions in path and inside, so that they are found in stripped builds. A function
// whose last act is a call can be missing from the stack, unless spi_test calls it. In inside,
// FUNC|CALLEE counts the callee too, and FUNC|@allocset counts any function of that category
// directly under ROOT.
package lessons

import "embed"

// Files holds each lesson as N-NAME.md and its experiment as N-NAME.toml.
//
//go:embed *.md *.toml
var Files embed.FS
