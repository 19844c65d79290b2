package server

// These let package server_test, which unlike this one can import labtest,
// build trees that are too small to start.
var (
	BuildSource    = buildSource
	FindBuildTools = findBuildTools
)
