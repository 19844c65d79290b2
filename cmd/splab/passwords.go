package main

import (
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"

	"splab/lab"
)

// hiddenArguments is the variable in which splab hands itself its real arguments.
const hiddenArguments = "SPLAB_HIDDEN_ARGUMENTS"

// hidePasswords returns the real arguments, once the process list shows none of their
// passwords. Any user can read a process's arguments, but only its owner its environment.
// So splab starts afresh in the same process, with the arguments moved there.
func hidePasswords(shown []string) []string {
	if hidden := os.Getenv(hiddenArguments); hidden != "" {
		_ = os.Unsetenv(hiddenArguments) // so that no child has it
		values, _ := url.ParseQuery(hidden)
		return append(shown[:1:1], values["arg"]...)
	}
	redacted := make([]string, len(shown))
	for i, arg := range shown {
		redacted[i] = lab.Redact(arg)
	}
	if program, err := os.Executable(); err == nil && !slices.Equal(redacted, shown) {
		hidden := url.Values{"arg": shown[1:]}.Encode()
		// This returns only if it fails, and the run is then still worth having.
		_ = syscall.Exec(program, redacted, append(os.Environ(), hiddenArguments+"="+hidden))
	}
	return shown
}

// withoutPasswords cleans a message that quotes an argument, such as a URL that
// was taken for a file.
func withoutPasswords(message string, args []string) string {
	for _, arg := range args {
		_, value, _ := strings.Cut(arg, "=") // of --flag=value
		message = strings.NewReplacer(arg, lab.Redact(arg), value, lab.Redact(value)).Replace(message)
	}
	return message
}
