package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"

	"splab/lab/internal/process"
)

// Local is the Host that is this machine.
type Local struct {
	user *account // whom to run as; nil for splab's own user
	data *scratch
	// plain has a short path without spaces, for the socket and for make. It is
	// data itself when data's path will do.
	plain *scratch
	env   []string // beyond the usual
}

type account struct {
	name     string
	uid, gid int
}

// plainPath matches what make and a socket address (103 bytes on macOS) can take.
var plainPath = regexp.MustCompile(`^[\w/.+-]{1,80}$`)

// NewLocal makes the directories for a server whose program is postgres, and that
// needs env beyond the usual variables.
func NewLocal(ctx context.Context, postgres string, env []string) (*Local, error) {
	Reap()
	h, err := newLocal(ctx, env)
	if err != nil {
		return nil, err
	}
	if h.user == nil || h.canRun(ctx, postgres) {
		return h, nil
	}
	_ = h.Close() // the other error says more
	return nil, fmt.Errorf("PostgreSQL does not run as root, and user %s cannot reach %s; "+
		"run splab as an ordinary user, or keep the installation (for conda and src, SPLAB_CACHE) "+
		"in a directory that all can enter", h.user.name, filepath.Dir(postgres))
}

// canRun is false only for a program that is there, and is closed to the server's user.
func (h *Local) canRun(ctx context.Context, program string) bool {
	if _, err := os.Stat(program); err != nil {
		return true
	}
	return h.Command(ctx, "sh", "-c", `test -x "$0"`, program).Run() == nil || ctx.Err() != nil
}

func newLocal(ctx context.Context, env []string) (*Local, error) {
	h := &Local{env: env}
	var err error
	if os.Geteuid() == 0 {
		if h.user, err = unprivileged(); err != nil {
			return nil, err
		}
	}
	if h.data, err = newClusterScratch(ctx, usualParents(), h.user); err != nil {
		return nil, err
	}
	// Libraries are loaded from plain, so it does not follow the data to a disk
	// that splab chose, which may be mounted noexec.
	h.plain = h.data
	if !plainPath.MatchString(h.data.path) || filepath.Dir(h.data.path) != filepath.Clean(os.TempDir()) {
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
	return nil, errors.New("PostgreSQL does not run as root, and there is no user \"nobody\"; " +
		"run splab as an ordinary user")
}

// passedOn is all that a server inherits of the environment, so that PG*
// variables and the locale change nothing.
var passedOn = []string{"PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DEVELOPER_DIR", "SDKROOT"}

func (h *Local) Observer(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := process.Command(ctx, name, args...)
	cmd.Dir = h.data.path
	cmd.Env = []string{"LC_ALL=C", "TZ=UTC", "HOME=" + h.data.path, "TMPDIR=" + h.plain.path}
	for _, key := range passedOn {
		if value, ok := os.LookupEnv(key); ok {
			cmd.Env = append(cmd.Env, key+"="+value)
		}
	}
	cmd.Env = append(cmd.Env, h.env...)
	return cmd
}

func (h *Local) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := h.Observer(ctx, name, args...)
	if h.user != nil {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(h.user.uid), Gid: uint32(h.user.gid)}
	}
	return cmd
}

// ofProcess matches a process's files. Root may read another user's only with
// CAP_SYS_PTRACE, which a container's root lacks.
var ofProcess = regexp.MustCompile(`^/proc/\d+/`)

func (h *Local) ReadFile(ctx context.Context, path string) ([]byte, error) {
	if h.user == nil || !ofProcess.MatchString(path) {
		return os.ReadFile(path)
	}
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	data, err := h.Command(ctx, "cat", path).Output()
	if err != nil {
		return nil, &fs.PathError{Op: "read as " + h.user.name, Path: path, Err: err}
	}
	return data, nil
}

func (h *Local) WriteFile(_ context.Context, path string, data []byte) error {
	// The directory belongs to the server's user, whose links root must not follow.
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

func (h *Local) Dial(ctx context.Context, socket string) (net.Conn, error) {
	return (&net.Dialer{}).DialContext(ctx, "unix", socket)
}

func (h *Local) Dir() string      { return h.data.path }
func (h *Local) PlainDir() string { return h.plain.path }

func (h *Local) FileSystem(ctx context.Context) string { return localFileSystem(ctx, h.Dir()) }

func (h *Local) Close() error {
	err := h.data.remove()
	if h.plain != h.data {
		err = errors.Join(err, h.plain.remove())
	}
	if err != nil {
		return fmt.Errorf("cannot remove the cluster: %w", err)
	}
	return nil
}
