package session

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/measure/scripts"
	"splab/lab/internal/record"
)

// sessionState reads a trial's settings back after each of its scripts. Where they are not what
// the report will say, it adds statements to the result's scripts that keep them so.
type sessionState struct {
	*backend
	// The session as it was connected, after its own script, and before the timed part.
	fresh, begun, ready scripts.State
	// objects are those from before the first sample, if the result may tidy any away.
	objects map[string]bool
}

func (s *sessionState) read(ctx context.Context) (scripts.State, error) {
	r := s.result
	return scripts.ReadState(ctx, s.conn, r.custom, r.site.Claimed(&r.Variant))
}

// add sends statements now, and puts them at the end of one of the result's scripts.
func (s *sessionState) add(ctx context.Context, to *sqlscript.Script, more sqlscript.Script) error {
	*to = slices.Concat(*to, more)
	return s.result.site.Send(ctx, s.conn, more)
}

// begin takes the place of backend.begin.
func (s *sessionState) begin(ctx context.Context) (err error) {
	r := s.result
	if s.fresh, err = s.read(ctx); err != nil {
		return err
	}
	// ALTER DATABASE wins over the server's configuration, which has the experiment's settings.
	if stored := maps.Collect(scripts.Settings(r.site.Plan.Settings).Only(s.fresh.Stored)); len(stored) > 0 {
		var own sqlscript.Script
		if err := s.add(ctx, &own, scripts.Change(nil, stored)); err != nil {
			return err
		}
		r.Session = slices.Concat(own, r.Session)
		if s.fresh, err = s.read(ctx); err != nil {
			return err
		}
	}
	if err := s.backend.begin(ctx); err != nil {
		return err
	}
	s.begun = s.fresh
	if len(r.Session) > 0 {
		if s.begun, err = s.mend(ctx, &r.Session, nil); err != nil {
			return err
		}
	}
	s.ready = s.begun
	s.noteSettings()
	if !r.resetRestoresSession {
		s.refillAfterWipes()
	}
	s.objects, err = s.listObjects(ctx)
	return err
}

// mend sets again, at the end of a script, what it has lost of had, and any swept
// setting that it has changed. It returns the state after that.
func (s *sessionState) mend(
	ctx context.Context, script *sqlscript.Script, had scripts.Settings,
) (scripts.State, error) {
	state, err := s.read(ctx)
	if err != nil {
		return state, err
	}
	want := scripts.Settings{}
	maps.Copy(want, had)
	for name, value := range state.Settings {
		// a custom one is emptied
		if wiped := value == "" && strings.Contains(name, "."); !wiped || had[name] == "" {
			want[name] = value
		}
	}
	for _, name := range s.sweptAway(state) {
		if _, given := state.Settings[name]; given {
			s.doubt(false, "A script sets %s, which is swept, so splab sets it back to each point's value",
				name)
		}
		want[name] = s.fresh.Watched[name]
	}
	if maps.Equal(want, state.Settings) {
		return state, nil
	}
	if err := s.add(ctx, script, scripts.Change(state.Settings, want)); err != nil {
		return state, err
	}
	return s.read(ctx)
}

// sweptAway names the swept settings that do not have their point's value.
func (s *sessionState) sweptAway(state scripts.State) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.result.Settings)), func(name string) bool {
		return state.Watched[name] == s.fresh.Watched[name]
	})
}

func (s *sessionState) doubt(voids bool, format string, args ...any) {
	r := s.result
	r.site.Diagnostics = append(r.site.Diagnostics, record.Diagnostic{
		Code:    record.SettingOverridden,
		Results: record.Names(r.key),
		Text:    fmt.Sprintf(format, args...),
		Fix:     "take that SET out",
		Voids:   voids,
	})
}

// refillAfterWipes follows each statement of the reset script that wipes the session with
// those that fill it again. The rest of that script then still has its effect.
func (s *sessionState) refillAfterWipes() {
	r := s.result
	var reset sqlscript.Script
	for i, statement := range r.Reset {
		reset = append(reset, statement)
		switch {
		case statement.Begins("discard", "all"):
			reset = slices.Concat(reset, scripts.Change(nil, s.fresh.Settings), r.Session)
		case statement.Begins("reset", "all"):
			reset = append(reset, scripts.Change(s.identity(), s.begun.Settings)...)
			continue
		case statement.Begins("deallocate") && statement.Has("all"):
			for _, p := range s.begun.Prepared {
				again := func(statement sqlscript.Statement) bool {
					return statement.Begins("prepare",
						p.Name)
				}
				if !slices.ContainsFunc(slices.Concat(r.Reset[i:], r.SQL), again) {
					reset = append(reset, scripts.Own(p.SQL))
				}
			}
		default:
			continue
		}
		r.reparse = r.Protocol == experiment.Prepared
	}
	r.Reset = reset
	r.resetRestoresSession = true
}

// identity is what RESET ALL leaves of the session's settings.
func (s *sessionState) identity() scripts.Settings {
	return maps.Collect(s.begun.Settings.Only([]string{"role", "session_authorization"}))
}

func (s *sessionState) afterReset(ctx context.Context) (err error) {
	r := s.result
	if len(r.Reset) > 0 {
		if s.ready, err = s.mend(ctx, &r.Reset, s.begun.Settings); err != nil {
			return err
		}
	}
	s.noteSettings()
	return nil
}

// noteSettings keeps those with which the timed part begins, where they are the scripts' doing.
func (s *sessionState) noteSettings() {
	r := s.result
	r.first.Overridden = nil
	r.first.Settings = maps.Clone(s.ready.Settings)
	maps.DeleteFunc(r.first.Settings, func(name, value string) bool {
		_, swept := r.Settings[name]
		return swept || value == s.fresh.Settings[name] || value == s.fresh.Watched[name]
	})
	for name := range r.site.Plan.Settings {
		if s.ready.Watched[name] != s.fresh.Watched[name] {
			r.first.Overridden = append(r.first.Overridden, name)
		}
	}
}

func (s *sessionState) afterRun(ctx context.Context) error {
	if len(s.result.Settings) == 0 {
		return nil
	}
	state, err := s.read(ctx)
	for _, name := range s.sweptAway(state) {
		if err == nil {
			s.doubt(true, "The timed SQL of %s sets %s, so its points do not run with the values that they "+
				"are named for, and there is no verdict", s.result.Name, name)
		}
	}
	return err
}

// afterSample has each execution end by undoing what it has set. A custom setting that only a function sets
// is left alone: it is the application's own state, such as a counter of calls.
func (s *sessionState) afterSample(ctx context.Context) error {
	r := s.result
	state, err := s.read(ctx)
	if err != nil {
		return err
	}
	code := strings.ToLower(slices.Concat(r.SQL, r.Check, r.After).String())
	shown := func(settings scripts.Settings) scripts.Settings {
		settings = maps.Clone(settings)
		maps.DeleteFunc(settings, func(name, _ string) bool {
			_, given := r.setup.Settings()[name]
			return strings.Contains(name, ".") && !strings.Contains(code, name) && !given
		})
		return settings
	}
	if maps.Equal(shown(state.Settings), shown(s.ready.Settings)) {
		return nil
	}
	return s.add(ctx, &r.After, scripts.Change(shown(state.Settings), shown(s.begun.Settings)))
}
