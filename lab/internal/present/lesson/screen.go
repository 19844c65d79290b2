package lesson

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"strings"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/doc/plain"
)

// screen is the reader's end of a lesson in text.
type screen struct {
	Options
	w       io.Writer
	answers *bufio.Reader // nil when nobody is there to answer
}

// The sizes of a screen, in characters.
const (
	narrowest     = 40
	defaultHeight = 40
	promptLines   = 2
)

// show writes sections as text. It waits for the reader whenever the screen is
// full, and before a new section when it is half full.
func (s *screen) show(ctx context.Context, sections []doc.Section) error {
	terminal := plain.Terminal{
		Width: min(max(cmp.Or(s.Width, plain.ReportWidth), narrowest), plain.ReportWidth), Color: s.Color,
	}
	room := cmp.Or(s.Height, defaultHeight) - promptLines
	unread := 0
	for _, passage := range passages(sections) {
		var text strings.Builder
		if err := plain.Text(&text, doc.Doc{Sections: []doc.Section{passage}, Article: true},
			terminal); err != nil {
			return err
		}
		text.WriteString("\n")
		lines := strings.Count(text.String(), "\n")
		full := unread+lines > room || passage.Title != "" && unread > room/2
		if s.answers != nil && unread > 0 && full {
			if _, err := s.prompt(ctx, "Press Enter to go on. "); err != nil {
				return err
			}
			unread = 0
		}
		unread += lines
		if _, err := io.WriteString(s.w, text.String()); err != nil {
			return err
		}
	}
	return nil
}

// passages cuts sections wherever a screen may end.
func passages(sections []doc.Section) []doc.Section {
	var all []doc.Section
	for _, section := range sections {
		passage := doc.Section{Title: section.Title}
		for i, b := range section.Blocks {
			if i > 0 && !staysWith(section.Blocks[i-1], b) {
				all = append(all, passage)
				passage = doc.Section{}
			}
			passage.Blocks = append(passage.Blocks, b)
		}
		if passage.Title != "" || len(passage.Blocks) > 0 {
			all = append(all, passage)
		}
	}
	return all
}

// staysWith keeps a heading with its text, and code, a table or a list with what leads to it.
func staysWith(before, next doc.Block) bool {
	_, afterHeading := before.(doc.Heading)
	_, afterProse := before.(doc.Prose)
	switch next.(type) {
	case doc.Listing:
		return true
	case doc.Prose, doc.Heading:
		return afterHeading
	}
	return afterHeading || afterProse
}

// prompt returns the reader's next line. After the end of input, the lesson
// goes on without asking.
func (s *screen) prompt(ctx context.Context, text string) (string, error) {
	if _, err := io.WriteString(s.w, text); err != nil {
		return "", err
	}
	type reply struct {
		line string
		err  error
	}
	// A read cannot be cancelled, so one that is overtaken is left to wait.
	replies := make(chan reply, 1)
	go func(answers *bufio.Reader) {
		line, err := answers.ReadString('\n')
		replies <- reply{line, err}
	}(s.answers)

	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case r := <-replies:
		if r.err != nil {
			s.answers = nil
		}
		_, err := io.WriteString(s.w, "\n")
		return strings.TrimSpace(r.line), err
	}
}
