package server

import (
	"context"
	"errors"
)

// buildSource builds DIR[@REV][+FILE.patch] and returns its bin folder.
func buildSource(context.Context, string, Options) (string, error) {
	return "", errors.New("source servers are not built yet")
}
