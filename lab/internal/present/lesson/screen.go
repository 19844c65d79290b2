package lesson

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// screen is the reader's end of a lesson in text.
type screen struct {
	Options
	w       io.Writer
	answers *bufio.Reader // nil when nobody is there to answer
}

// show writes Markdown as text. It waits for the reader whenever the screen is
// full, and before a new section when it is half full.
func (s *screen) show(ctx context.Context, markdown string) error {
	const defaultHeight, promptLines = 40, 2

	layout := layout{source: []byte(markdown), color: s.Color, width: maxWidth}
	if s.Width > 0 {
		layout.width = min(max(s.Width, minWidth), maxWidth)
	}
	room, unread := cmp.Or(s.Height, defaultHeight)-promptLines, 0
	block := converter.Parser().Parse(text.NewReader(layout.source)).FirstChild()
	for block != nil {
		newSection := block.Kind() == ast.KindHeading
		// A heading stays with its text, and code, a table or a list with what leads to it.
		var lines []string
		for together := true; together; block = block.NextSibling() {
			lines = append(append(lines, layout.block(block)...), "")
			next := block.NextSibling()
			together = next != nil && (block.Kind() == ast.KindHeading || next.Kind() == ast.KindFencedCodeBlock ||
				block.Kind() == ast.KindParagraph && next.Kind() != ast.KindParagraph && next.Kind() != ast.KindHeading)
		}
		if s.answers != nil && unread > 0 && (unread+len(lines) > room || newSection && unread > room/2) {
			if _, err := s.prompt(ctx, "Press Enter to go on. "); err != nil {
				return err
			}
			unread = 0
		}
		unread += len(lines)
		if _, err := io.WriteString(s.w, strings.Join(lines, "\n")+"\n"); err != nil {
			return err
		}
	}
	return nil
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
