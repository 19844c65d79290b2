package experiment

import (
	"regexp"

	"splab/lab/internal/input/sqlscript"
)

// Mentions says which changes beyond their database the scripts speak of, even within a string. Any role
// with CREATEDB may make these, so no server denies them.
type Mentions struct{ CreateDatabase, AlterRole, AlterPassword bool }

var (
	createsDatabase = regexp.MustCompile(`(?i)\bcreate\b[^;(]*\bdatabase\b`)
	altersRole      = regexp.MustCompile(`(?i)\balter\b[^;(]*?\b(?:role|user)\b([^;]*\bpassword\b)?`)
)

// note takes a piece of a set-up, or else one that splab sends as it is.
func (m *Mentions) note(p sqlscript.Piece, ofSetup bool) {
	if p.Kind == sqlscript.Rows || p.Begins("insert") || ofSetup && p.IsOfDatabase() { // which is left out
		return
	}
	m.CreateDatabase = m.CreateDatabase || createsDatabase.MatchString(p.Text)
	for _, alter := range altersRole.FindAllStringSubmatch(p.Text, -1) {
		m.AlterRole = true
		m.AlterPassword = m.AlterPassword || alter[1] != ""
	}
}
