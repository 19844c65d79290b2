package server

import "context"

// These let package server_test, which unlike this one can import labtest,
// build trees that are too small to start.
var FindBuildTools = findBuildTools

func BuildSource(ctx context.Context, target string, opts Options) (string, error) {
	specs := []Spec{{Kind: Source, Target: target}}
	if err := PinSources(ctx, specs, opts); err != nil {
		return "", err
	}
	return BuildPinned(ctx, specs[0], opts)
}

func BuildPinned(ctx context.Context, spec Spec, opts Options) (string, error) {
	return spec.source.build(ctx, spec.Target, opts)
}

func Origin(spec Spec) (commit string, modified bool) {
	return spec.source.commit, spec.source.modified
}
