// Splab says why one way of doing a job in PostgreSQL is slower than another,
// and by how much. Run `splab help` for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"splab/lab"
)

// The exit codes.
const (
	exitDone        = 0
	exitFailed      = 1
	exitUsage       = 2
	exitSlower      = 3
	exitInterrupted = 130
	exitBrokenPipe  = 141 // as a shell reports a death by SIGPIPE
)

func main() { os.Exit(run()) }

func run() int {
	args := hidePasswords(os.Args)
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	// Should cleaning up ever hang, a later signal ends splab at once.
	context.AfterFunc(ctx, func() { time.AfterFunc(5*time.Second, stop) })

	work, cancel := untilReaderGoes(ctx)
	defer cancel()

	root := rootCommand()
	root.SetArgs(args[1:])
	// Cobra's own errors, which all come before this hook, are about usage.
	began := false
	root.PersistentPreRun = func(*cobra.Command, []string) { began = true }
	cmd, err := root.ExecuteContextC(work)
	if err == nil {
		return exitDone
	}
	message := err.Error()
	code := exitFailed
	switch {
	case ctx.Err() != nil:
		message = strings.Join(append([]string{"interrupted"}, besides(err, context.Cause(ctx))...), "\n")
		code = exitInterrupted
	case readerHasGone() && (work.Err() != nil || errors.Is(err, syscall.EPIPE)):
		message = strings.Join(besides(err, syscall.EPIPE), "\n")
		code = exitBrokenPipe
	case !began:
		message = fmt.Sprintf("%s\nRun '%s --help' for usage.", message, cmd.CommandPath())
		code = exitUsage
	case errors.Is(err, lab.ErrInput):
		code = exitUsage
	case errors.Is(err, lab.ErrSlower):
		code = exitSlower
	}
	if message != "" {
		fmt.Fprintln(os.Stderr, "splab:", withoutPasswords(message, args))
	}
	return code
}

// besides returns what else a joined error has to say than that it was
// interrupted, such as that something could not be cleaned up.
func besides(err, interruption error) (messages []string) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			messages = append(messages, besides(part, interruption)...)
		}
	} else if !errors.Is(err, interruption) && !errors.Is(err, context.Canceled) {
		messages = append(messages, err.Error())
	}
	return messages
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "splab",
		Short: "Why is this way slower than that way in PostgreSQL, and by how much?",
		Long: `splab starts a private PostgreSQL server, times several ways of doing one job, profiles
the backend, and splits the gap into nanoseconds per row.

Exit codes: 0 done, 1 failed, 2 bad usage or input, 3 --fail-if-slower tripped, 130 interrupted,
141 the reader of the output has gone.`,
		Example: `  splab compare                            SQL against PL/pgSQL, SPI and the scan API
  splab compare a.sql b.sql --setup s.sql  your own question
  splab report --format email              the last run, ready for pgsql-hackers
  splab learn                              SPI's internals, on a live server`,
		Version:       lab.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	cobra.EnableCommandSorting = false
	root.AddCommand(
		compareCommand(),
		bisectCommand(),
		reportCommand(),
		explainCommand(),
		diffCommand(),
		learnCommand(),
		listCommand(),
		newCommand(),
		doctorCommand(),
		cleanCommand(),
	)
	return root
}
