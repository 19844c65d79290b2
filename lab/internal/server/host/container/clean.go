package container

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// startGrace is how long a container that was created but not started is taken
// to belong to a splab that is about to start it.
const startGrace = time.Minute

// Reap removes splab's stopped containers, which only a crash of the engine or
// its client leaves, and returns their names. A running one is never a
// leftover, since it ends with the splab that started it.
func Reap(ctx context.Context) (removed []string, err error) {
	names, err := docker(ctx, "ps", "--all", "--format", "{{.Names}}", "--filter", "label="+containerLabel)
	if err != nil {
		return nil, err
	}
	for _, name := range strings.Fields(names) {
		if !strings.HasPrefix(name, namePrefix) || !leftOver(ctx, name) {
			continue
		}
		// Without --force the engine refuses one that has started meanwhile.
		if _, err := docker(ctx, "rm", "--volumes", name); err == nil {
			removed = append(removed, name)
		}
	}
	return removed, context.Cause(ctx)
}

// leftOver asks for the state itself, as the engines' filters know different ones.
func leftOver(ctx context.Context, name string) bool {
	out, _ := docker(ctx, "container", "inspect", name)
	var found []struct {
		Created time.Time
		State   struct{ Status string }
	}
	if json.Unmarshal([]byte(out), &found) != nil || len(found) != 1 {
		return false
	}
	container := found[0]
	status := container.State.Status
	return status == "exited" || status == "dead" ||
		status == "created" && time.Since(container.Created) >= startGrace
}

// Images lists the tags of the derived images. Both the name and the label
// must match, since an image built on one of them inherits the label.
func Images(ctx context.Context) ([]string, error) {
	tags, err := docker(ctx, "image", "ls", "--format", "{{.Repository}}:{{.Tag}}", "--filter",
		"label="+imageLabel)
	return slices.DeleteFunc(strings.Fields(tags), func(tag string) bool {
		// Podman adds that registry
		return !strings.HasPrefix(strings.TrimPrefix(tag, "localhost/"), repository+":")
	}), err
}

// RemoveImage removes a derived image, unless a container uses it.
func RemoveImage(ctx context.Context, tag string) (removed bool, err error) {
	_, err = docker(ctx, "image", "rm", tag)
	if said(err, "conflict") || said(err, "in use by") {
		return false, nil
	}
	return err == nil, err
}
