// Splab says why one way of doing a job in PostgreSQL is slower than another,
// and by how much. Run `splab help` for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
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
)

func main() { os.Exit(run()) }

func run() int {
	args := hidePasswords(os.Args)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// Should cleaning up ever hang, a later signal ends splab at once.
	context.AfterFunc(ctx, func() { time.AfterFunc(5*time.Second, stop) })

	root := rootCommand()
	root.SetArgs(args[1:])
	// Cobra's own errors, which all come before this hook, are about usage.
	began := false
	root.PersistentPreRun = func(*cobra.Command, []string) { began = true }
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return exitDone
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "splab: interrupted")
		return exitInterrupted
	case !began:
		fmt.Fprintf(os.Stderr, "splab: %s\nRun '%s --help' for usage.\n", lab.Redact(err.Error()), cmd.CommandPath())
		return exitUsage
	}
	fmt.Fprintln(os.Stderr, "splab:", err)
	switch {
	case errors.Is(err, lab.ErrInput):
		return exitUsage
	case errors.Is(err, errSlower):
		return exitSlower
	}
	return exitFailed
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "splab",
		Short: "Why is this way slower than that way in PostgreSQL, and by how much?",
		Long: `splab starts a private PostgreSQL server, times several ways of doing one job, profiles
the backend, and splits the gap into nanoseconds per row.

Exit codes: 0 done, 1 failed, 2 bad usage or input, 3 --fail-if-slower tripped, 130 interrupted.`,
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
