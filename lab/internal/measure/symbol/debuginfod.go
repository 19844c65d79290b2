package symbol

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"splab/lab/internal/cache"
)

const (
	// A server that is slow to answer may still be unpacking the file.
	downloadTimeout = 90 * time.Second
	maxDebugBytes   = 1 << 30

	// A server is not asked again for this long after it lacked a build's file,
	// nor for any file this long after it failed to answer.
	missLasts    = 24 * time.Hour
	failureLasts = 10 * time.Minute
)

var errNotFound = errors.New("not found")

// fromDebuginfod asks the servers in DEBUGINFOD_URLS for a build's debug file,
// and caches it. When that is not set, nothing leaves the machine.
func fromDebuginfod(ctx context.Context, id string) ([]elf.Symbol, error) {
	servers := strings.Fields(os.Getenv("DEBUGINFOD_URLS"))
	if id == "" || len(servers) == 0 {
		return nil, nil
	}
	dir, err := cache.Entry(ctx, "debuginfo", cache.Key(id), func(dir string) error {
		failure := errNotFound
		for _, server := range servers {
			if !strings.Contains(server, "://") {
				continue // an option, such as "ima:enforcing"
			}
			data, err := ask(ctx, strings.TrimSuffix(server, "/"), id)
			if err == nil {
				return os.WriteFile(filepath.Join(dir, "debuginfo"), data, 0o644)
			}
			if !errors.Is(err, errNotFound) {
				failure = fmt.Errorf("a server in DEBUGINFOD_URLS failed: %w", err)
			}
		}
		return failure
	})
	if errors.Is(err, errNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(filepath.Join(dir, "debuginfo"))
	return symbolsOfBuild(data, id), err
}

// ask is download with a memory, as each answer can take downloadTimeout.
func ask(ctx context.Context, server, id string) ([]byte, error) {
	notes, err := cache.WorkDir("debuginfo", "misses")
	if err != nil {
		return nil, err
	}
	miss := filepath.Join(notes, cache.Key(server, id))
	failure := filepath.Join(notes, cache.Key(server))
	if isRecent(miss, missLasts) {
		return nil, errNotFound
	}
	if isRecent(failure, failureLasts) {
		reason, _ := os.ReadFile(failure)
		return nil, errors.New(string(reason))
	}
	data, err := download(ctx, server+"/buildid/"+id+"/debuginfo")
	// A note that cannot be written costs only another request.
	switch {
	case ctx.Err() != nil:
	case errors.Is(err, errNotFound):
		_ = os.WriteFile(miss, nil, 0o644)
	case err != nil:
		_ = os.WriteFile(failure, []byte(err.Error()), 0o644)
	case symbolsOfBuild(data, id) == nil:
		_ = os.WriteFile(miss, nil, 0o644)
		return nil, errors.New("it sent a file that has no symbols for this build")
	}
	return data, err
}

func isRecent(file string, age time.Duration) bool {
	info, err := os.Stat(file)
	return err == nil && time.Since(info.ModTime()) < age
}

// download's errors leave out the address, which may hold a password.
func download(ctx context.Context, address string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("its address is not a URL")
	}
	response, err := http.DefaultClient.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusNotFound {
		return nil, errNotFound
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %s", response.Status)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxDebugBytes+1))
	if len(data) > maxDebugBytes {
		return nil, errors.New("the file is over 1 GiB")
	}
	return data, err
}
