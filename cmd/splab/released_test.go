package main

import (
	"fmt"
	"testing"

	"github.com/spf13/pflag"

	"splab/internal/released"
)

func TestReleasedCommandLine(t *testing.T) {
	var commands, flags, choices []string
	for _, cmd := range rootCommand().Commands() {
		commands = append(commands, cmd.Name())
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			flags = append(flags,
				fmt.Sprintf("%s --%s %s %q", cmd.Name(), f.Name, f.Value.Type(), f.DefValue))
			if c, ok := f.Value.(choice); ok {
				for _, word := range c.valid {
					choices = append(choices, fmt.Sprintf("%s --%s %s", cmd.Name(), f.Name, word))
				}
			}
		})
	}
	released.Check(t, "command", commands)
	released.Check(t, "flag", flags)
	released.Check(t, "choice", choices)
	released.Check(t, "exit", []string{
		fmt.Sprint(exitDone, " done"),
		fmt.Sprint(exitFailed, " failed"),
		fmt.Sprint(exitUsage, " usage"),
		fmt.Sprint(exitSlower, " slower"),
		fmt.Sprint(exitInterrupted, " interrupted"),
		fmt.Sprint(exitBrokenPipe, " broken pipe"),
	})
}
