package main

import (
	"runtime"
	"strings"
	"unsafe"

	"splab/lab"
)

// hidePasswords returns a copy of the arguments, and takes any URL's password
// out of the originals, which are what the process list shows.
func hidePasswords(originals []string) []string {
	args := make([]string, len(originals))
	for i, arg := range originals {
		args[i] = strings.Clone(arg)
		// On these systems the runtime leaves os.Args in the kernel's own, writable, copy.
		if redacted := lab.Redact(args[i]); redacted != arg && (runtime.GOOS == "linux" || runtime.GOOS == "darwin") {
			copy(unsafe.Slice(unsafe.StringData(arg), len(arg)), redacted+strings.Repeat(" ", len(arg)))
		}
	}
	return args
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
