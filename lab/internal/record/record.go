// Package record is splab's data model. It imports nothing else from splab.
//
// A variant is one way of doing a job, and a build is one PostgreSQL with its
// extensions. A result is a variant on a build at one point of a sweep, and a
// [Key] names it. A sample is one timed execution of a result. A round takes one
// sample of every result, and a block is the rounds that share their backends.
// A [Contrast] says which result another is measured against.
//
// The model has two halves. [Observed] is what the passes saw, with nothing
// estimated. [Run] is what package analysis makes of that, and is saved as
// run.json. A doubt about results is a [Diagnostic] in either half.
//
// The JSON keys are a public contract: add to them, never rename or remove one.
package record
