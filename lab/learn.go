package lab

import (
	"cmp"
	"context"
	"io"
	"slices"
	"time"

	"splab/lab/internal/driver"
	"splab/lab/internal/present/lesson"
	"splab/lab/lessons"
)

// Lesson describes one lesson of the course.
type Lesson struct {
	Number               int
	Name, Title, Summary string
}

// Lessons lists the course in order.
func Lessons() ([]Lesson, error) {
	all, err := lesson.All(lessons.Files)
	var list []Lesson
	for _, l := range all {
		list = append(list, Lesson{l.Number, l.Name, l.Title, l.Summary})
	}
	return list, err
}

// LessonFormats lists the formats that Learn takes.
func LessonFormats() []string { return slices.Clone(lesson.Formats) }

// LearnOptions are those of `splab learn`. The zero value writes plain text,
// asks nothing, and takes the first server that works.
type LearnOptions struct {
	Server  string        // --pg
	Set     []string      // --set, with one value for each parameter
	Time    time.Duration // --time; zero for the lesson's own
	Profile string        // --profile; empty for "auto"
	Out     string        // --out
	Format  string        // --format; empty for "text"

	// Answers, if set, is read for the reader's predictions and to turn the page.
	Answers       io.Reader
	Color         bool
	Width, Height int // of the terminal, in characters; zero for none
	// Progress is as in Options. A zero Progress says that the lesson's text goes on.
	Progress func(Progress)
}

// Learn teaches a lesson, given by its number, its name or the path of a Markdown
// file. It saves the lesson's run as Compare does, and leaves nothing running.
func Learn(ctx context.Context, w io.Writer, which string, opts LearnOptions) error {
	measured := Options{Set: opts.Set, Time: opts.Time, Profile: opts.Profile, Out: opts.Out,
		Progress: opts.Progress}
	if opts.Server != "" {
		measured.Servers = []string{opts.Server}
	}
	return driver.Learn(ctx, w, which, driver.Options{Options: measured}, lesson.Options{
		Format:  cmp.Or(opts.Format, "text"),
		Answers: opts.Answers,
		Color:   opts.Color,
		Width:   opts.Width,
		Height:  opts.Height,
	})
}
