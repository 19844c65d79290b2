package fault

// Fixable is a failure that one command fixes. The two are kept apart so that
// `splab doctor` can set the command on a line of its own.
type Fixable struct {
	Cause string
	// Lead introduces the command, as in "on Debian or Ubuntu".
	Lead    string
	Command string
}

func (f *Fixable) Error() string { return f.Cause + "; " + f.Lead + ": " + f.Command }

// Fix is a Fixable whose command needs no introduction.
func Fix(cause, command string) *Fixable {
	return &Fixable{Cause: cause, Lead: "fix", Command: command}
}

// Install is a Fixable whose command installs Debian packages.
func Install(cause, packages string) *Fixable {
	return &Fixable{Cause: cause, Lead: "on Debian or Ubuntu", Command: AptInstall(packages)}
}

// AptInstall is the command that installs those packages.
func AptInstall(packages string) string { return "sudo apt-get install " + packages }
