package lesson

import (
	"bufio"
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

// show writes Markdown as text. It waits for the reader before a new section
// or, in a long one, a new paragraph, so that nothing scrolls away unread.
func (s *screen) show(ctx context.Context, markdown string) error {
	const someLines, manyLines = 8, 30

	layout := layout{source: []byte(markdown), color: s.Color, width: maxWidth}
	if s.Width > 0 {
		layout.width = min(max(s.Width, minWidth), maxWidth)
	}
	unread := 0
	document := converter.Parser().Parse(text.NewReader(layout.source))
	for block := document.FirstChild(); block != nil; block = block.NextSibling() {
		if s.answers != nil && (block.Kind() == ast.KindHeading && unread > someLines ||
			block.Kind() == ast.KindParagraph && unread > manyLines) {
			if _, err := s.prompt(ctx, "Press Enter to go on. "); err != nil {
				return err
			}
			unread = 0
		}
		lines := layout.block(block)
		unread += len(lines) + 1
		if _, err := io.WriteString(s.w, strings.Join(lines, "\n")+"\n\n"); err != nil {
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
