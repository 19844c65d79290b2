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

func (k *sessionState) read(ctx context.Context) (scripts.State, error) {
	r := k.result
	return scripts.ReadState(ctx, k.conn, r.custom, r.site.claimed(&r.Variant))
}

// add sends statements now, and puts them at the end of one of the result's scripts.
func (k *sessionState) add(ctx context.Context, to *sqlscript.Script, more sqlscript.Script) error {
	*to = slices.Concat(*to, more)
	return k.result.site.Send(ctx, k.conn, more)
}

// begin takes the place of backend.begin.
func (k *sessionState) begin(ctx context.Context) (err error) {
	r := k.result
	if k.fresh, err = k.read(ctx); err != nil {
		return err
	}
	// ALTER DATABASE wins over the server's configuration, which has the experiment's settings.
	if stored := maps.Collect(scripts.Settings(r.site.plan.Settings).Only(k.fresh.Stored)); len(stored) > 0 {
		var own sqlscript.Script
		if err := k.add(ctx, &own, scripts.Change(nil, stored)); err != nil {
			return err
		}
		r.Session = slices.Concat(own, r.Session)
		if k.fresh, err = k.read(ctx); err != nil {
			return err
		}
	}
	if err := k.backend.begin(ctx); err != nil {
		return err
	}
	k.begun = k.fresh
	if len(r.Session) > 0 {
		if k.begun, err = k.mend(ctx, &r.Session, nil); err != nil {
			return err
		}
	}
	k.ready = k.begun
	k.noteSettings()
	if !r.resetRestoresSession {
		k.refillAfterWipes()
	}
	k.objects, err = k.listObjects(ctx)
	return err
}

// mend sets again, at the end of a script, what it has lost of had, and any swept
// setting that it has changed. It returns the state after that.
func (k *sessionState) mend(
	ctx context.Context, script *sqlscript.Script, had scripts.Settings,
) (scripts.State, error) {
	state, err := k.read(ctx)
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
	for _, name := range k.sweptAway(state) {
		if _, given := state.Settings[name]; given {
			k.doubt(false, "A script sets %s, which is swept, so splab sets it back to each point's value",
				name)
		}
		want[name] = k.fresh.Watched[name]
	}
	if maps.Equal(want, state.Settings) {
		return state, nil
	}
	if err := k.add(ctx, script, scripts.Change(state.Settings, want)); err != nil {
		return state, err
	}
	return k.read(ctx)
}

// sweptAway names the swept settings that do not have their point's value.
func (k *sessionState) sweptAway(state scripts.State) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(k.result.Settings)), func(name string) bool {
		return state.Watched[name] == k.fresh.Watched[name]
	})
}

func (k *sessionState) doubt(voids bool, format string, args ...any) {
	r := k.result
	r.site.diagnostics = append(r.site.diagnostics, record.Diagnostic{
		Code:    record.SettingOverridden,
		Results: record.Names(r.key),
		Text:    fmt.Sprintf(format, args...),
		Fix:     "take that SET out",
		Voids:   voids,
	})
}

// refillAfterWipes follows each statement of the reset script that wipes the session with
// those that fill it again. The rest of that script then still has its effect.
func (k *sessionState) refillAfterWipes() {
	r := k.result
	var reset sqlscript.Script
	for i, statement := range r.Reset {
		reset = append(reset, statement)
		switch {
		case statement.Begins("discard", "all"):
			reset = slices.Concat(reset, scripts.Change(nil, k.fresh.Settings), r.Session)
		case statement.Begins("reset", "all"):
			reset = append(reset, scripts.Change(k.identity(), k.begun.Settings)...)
			continue
		case statement.Begins("deallocate") && statement.Has("all"):
			for _, p := range k.begun.Prepared {
				again := func(s sqlscript.Statement) bool { return s.Begins("prepare", p.Name) }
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
func (k *sessionState) identity() scripts.Settings {
	return maps.Collect(k.begun.Settings.Only([]string{"role", "session_authorization"}))
}

func (k *sessionState) afterReset(ctx context.Context) (err error) {
	r := k.result
	if len(r.Reset) > 0 {
		if k.ready, err = k.mend(ctx, &r.Reset, k.begun.Settings); err != nil {
			return err
		}
	}
	k.noteSettings()
	return nil
}

// noteSettings keeps those with which the timed part begins, where they are the scripts' doing.
func (k *sessionState) noteSettings() {
	r := k.result
	r.first.Overridden = nil
	r.first.Settings = maps.Clone(k.ready.Settings)
	maps.DeleteFunc(r.first.Settings, func(name, value string) bool {
		_, swept := r.Settings[name]
		return swept || value == k.fresh.Settings[name] || value == k.fresh.Watched[name]
	})
	for name := range r.site.plan.Settings {
		if k.ready.Watched[name] != k.fresh.Watched[name] {
			r.first.Overridden = append(r.first.Overridden, name)
		}
	}
}

func (k *sessionState) afterRun(ctx context.Context) error {
	if len(k.result.Settings) == 0 {
		return nil
	}
	state, err := k.read(ctx)
	for _, name := range k.sweptAway(state) {
		if err == nil {
			k.doubt(true, "The timed SQL of %s sets %s, so its points do not run with the values that they "+
				"are named for, and there is no verdict", k.result.Name, name)
		}
	}
	return err
}

// afterSample has each execution end by undoing what it has set. A custom setting that only a function sets
// is left alone: it is the application's own state, such as a counter of calls.
func (k *sessionState) afterSample(ctx context.Context) error {
	r := k.result
	state, err := k.read(ctx)
	if err != nil {
		return err
	}
	code := strings.ToLower(slices.Concat(r.SQL, r.Check, r.After).String())
	shown := func(settings scripts.Settings) scripts.Settings {
		settings = maps.Clone(settings)
		maps.DeleteFunc(settings, func(name, _ string) bool {
			_, given := r.given()[name]
			return strings.Contains(name, ".") && !strings.Contains(code, name) && !given
		})
		return settings
	}
	if maps.Equal(shown(state.Settings), shown(k.ready.Settings)) {
		return nil
	}
	return k.add(ctx, &r.After, scripts.Change(shown(state.Settings), shown(k.begun.Settings)))
}
