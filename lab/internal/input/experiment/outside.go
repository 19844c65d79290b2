package experiment

import (
	"regexp"

	"splab/lab/internal/input/sqlscript"
)

// OutsideAdvice follows the refusal of a write that would leave splab's databases.
const OutsideAdvice = "splab repeats its work, and cannot undo what that does outside its own databases. " +
	"If you mean it, add --allow-outside-writes"

var (
	withProgram = regexp.MustCompile(`(?i)\b(?:from|to)\s+program\s*e?['$:]`)
	// toFile leaves a variable to the server, which knows its value.
	toFile = regexp.MustCompile(`(?is).*\bto\s*'([^']*)'`)
)

// noteOutsideWrite finds a COPY that the server would refuse, before any set-up has been loaded in
// vain. This is also the only check on a server for which splab cannot build its guard module.
func (s *survey) noteOutsideWrite(p sqlscript.Piece, repeated bool) {
	if s.outsideWrite != nil || p.Kind != sqlscript.SQL || !p.Begins("copy") || p.Conditional ||
		p.Has("stdin") || p.Has("stdout") {
		return
	}
	file := toFile.FindStringSubmatch(p.Text)
	if p.Has("program") && withProgram.MatchString(p.Text) {
		s.outsideWrite = p.Errorf("COPY would run a shell command.\n  %s", OutsideAdvice)
	} else if repeated && p.Has("to") && file != nil && file[1] != "/dev/null" {
		s.outsideWrite = p.Errorf("COPY would write the file %q.\n  %s", file[1], OutsideAdvice)
	}
}
