package driver

import (
	"context"
	"errors"
	"fmt"
	"io"

	"splab/lab/internal/cache"
	"splab/lab/internal/fault"
	"splab/lab/internal/server/host"
	"splab/lab/internal/server/host/container"
)

// Clean is lab.Clean.
func Clean(ctx context.Context, w io.Writer) error {
	log := &cleanLog{w: w}
	for _, path := range host.Reap() {
		log.say("removed cluster %s", path)
	}
	_, noEngine := container.Ping(ctx)
	var containersErr error
	if noEngine == nil {
		var names []string
		names, containersErr = container.Reap(ctx)
		for _, name := range names {
			log.say("removed container %s", name)
		}
	}
	alone, err := cache.Alone(func() error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		entries, err := cache.Clean()
		for _, entry := range entries {
			log.say("removed %s (%.1f MB)", entry.Path, float64(entry.Bytes)/1e6)
		}
		if noEngine == nil {
			err = errors.Join(err, removeImages(ctx, log))
		}
		return err
	})
	switch {
	case err == nil && !alone:
		log.say("kept the caches and images, as another splab is running")
	case err == nil && log.lines == 0:
		log.say("nothing to remove")
	}
	if unavailable, ok := errors.AsType[*fault.Fixable](noEngine); ok && container.Installed() {
		log.say("did not look for images or containers, as %s", unavailable.Cause)
	}
	return errors.Join(containersErr, err, log.err)
}

func removeImages(ctx context.Context, log *cleanLog) error {
	tags, err := container.Images(ctx)
	for _, tag := range tags {
		switch removed, removeErr := container.RemoveImage(ctx, tag); {
		case removeErr != nil:
			err = errors.Join(err, fmt.Errorf("cannot remove image %s: %w", tag, removeErr))
		case removed:
			log.say("removed image %s", tag)
		default:
			log.say("kept image %s, as a container or another image uses it", tag)
		}
	}
	return err
}

// cleanLog writes lines, and keeps the first error.
type cleanLog struct {
	w     io.Writer
	lines int
	err   error
}

func (l *cleanLog) say(format string, args ...any) {
	l.lines++
	if l.err == nil {
		_, l.err = fmt.Fprintf(l.w, format+"\n", args...)
	}
}
