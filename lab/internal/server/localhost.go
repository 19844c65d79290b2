package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"regexp"
	"strconv"
	"syscall"

	"splab/lab/internal/cache"
)

// localHost runs a server's processes on this machine.
type localHost struct {
	user *account // whom to run as; nil for splab's own user
	data *scratch
	// plain has a short path without spaces, for the socket and for make. It is
	// data itself when data's path will do.
	plain *scratch
}

type account struct {
	name     string
	uid, gid int
}

// plainPath matches what make and a socket address (103 bytes on macOS) can take.
var plainPath = regexp.MustCompile(`^[\w/.+-]{1,80}$`)

func newLocalHost() (*localHost, error) {
	h := &localHost{}
	var err error
	parent := os.TempDir()
	if os.Geteuid() == 0 {
		if h.user, err = unprivileged(); err != nil {
			return nil, err
		}
		if !cache.OpenToAll(parent) {
			parent = fallbackTemp
		}
	}
	if h.data, err = newScratch(parent, h.user); err != nil {
		return nil, err
	}
	h.plain = h.data
	if !plainPath.MatchString(h.data.path) {
		if h.plain, err = newScratch(fallbackTemp, h.user); err != nil {
			return nil, errors.Join(err, h.data.remove())
		}
	}
	return h, nil
}

// unprivileged chooses who runs root's server: whoever used sudo, else nobody.
// The postgres user is not taken, as it owns the machine's real clusters.
func unprivileged() (*account, error) {
	for _, name := range []string{os.Getenv("SUDO_USER"), "nobody"} {
		found, err := user.Lookup(name)
		if err != nil {
			continue
		}
		uid, errUID := strconv.Atoi(found.Uid)
		gid, errGID := strconv.Atoi(found.Gid)
		if errUID == nil && errGID == nil && uid != 0 {
			return &account{name, uid, gid}, nil
		}
	}
	return nil, errors.New("PostgreSQL does not run as root, and there is no user \"nobody\"; run splab as an ordinary user")
}

// passedOn is all that a server inherits of the environment, so that PG*
// variables and the locale change nothing.
var passedOn = []string{"PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DEVELOPER_DIR", "SDKROOT"}

func (h *localHost) Observer(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = h.data.path
	cmd.Env = []string{"LC_ALL=C", "TZ=UTC", "HOME=" + h.data.path, "TMPDIR=" + h.plain.path}
	for _, key := range passedOn {
		if value, ok := os.LookupEnv(key); ok {
			cmd.Env = append(cmd.Env, key+"="+value)
		}
	}
	ownGroup(cmd)
	return cmd
}

func (h *localHost) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := h.Observer(ctx, name, args...)
	if h.user != nil {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(h.user.uid), Gid: uint32(h.user.gid)}
	}
	return cmd
}

func (h *localHost) ReadFile(_ context.Context, path string) ([]byte, error) {
	return os.ReadFile(path)
}

func (h *localHost) WriteFile(_ context.Context, path string, data []byte) error {
	// The folder belongs to the server's user, whose links root must not follow.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NOFOLLOW, 0o700)
	if err != nil {
		return err
	}
	if h.user != nil {
		err = file.Chown(h.user.uid, h.user.gid)
	}
	if err == nil {
		_, err = file.Write(data)
	}
	return errors.Join(err, file.Close())
}

func (h *localHost) Dir() string { return h.data.path }

func (h *localHost) close() error {
	err := h.data.remove()
	if h.plain != h.data {
		err = errors.Join(err, h.plain.remove())
	}
	if err != nil {
		return fmt.Errorf("cannot remove the cluster: %w", err)
	}
	return nil
}
