package server

import (
	"context"
	"errors"
)

func startDocker(context.Context, Spec, Options) (Server, error) {
	return nil, errors.New("container servers are not built yet")
}
