package ingest

import "fmt"

// Limits on input, all far above real use. docs/profiles.md states them.
const (
	maxLineBytes = 16 << 20
	maxDepth     = 1 << 16 // frames in one stack
	maxEvents    = 1 << 12

	// maxKeptBytes bounds the names and distinct stacks that are held in memory.
	maxKeptBytes = 4 << 30
	// maxPprofBytes bounds a pprof file, which cannot be read as a stream.
	maxPprofBytes = 256 << 20
	// A flame graph's frames come in any order, so all are held at once. They nest four deep.
	maxSVGBytes = 256 << 20
	maxSVGDepth = 100

	// Packed input may grow to maxUnpackedBytes. Real profiles pack about 10 to
	// 100 times, so one that packs more than maxRatio times is refused as soon
	// as it passes ratioFromBytes, rather than minutes later.
	maxUnpackedBytes = 64 << 30
	maxRatio         = 500
	ratioFromBytes   = 64 << 20
	maxGzipLayers    = 3

	// headBytes decide whether a file is binary, and sniffBytes which text it is.
	headBytes  = 4 << 10
	sniffBytes = 1 << 20
	// otherTextBytes are searched for the marks of a format that splab does not read.
	otherTextBytes = 64 << 10
)

var (
	errLongLine = fmt.Errorf("the line is longer than the limit of %d MiB", maxLineBytes>>20)
	errDeep     = fmt.Errorf("the stack is deeper than the limit of %d frames", maxDepth)
	errEvents   = fmt.Errorf("there are more events than the limit of %d", maxEvents)
	errKept     = fmt.Errorf("the distinct stacks need more memory than the limit of %d GiB",
		maxKeptBytes>>30)
	errLargeSVG = fmt.Errorf("the SVG is larger than the limit of %d MiB", maxSVGBytes>>20)
	errOverflow = fmt.Errorf("the weights add up to more than the limit of %d", int64(1<<63-1))
)
