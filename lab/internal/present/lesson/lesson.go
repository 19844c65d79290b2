// Package lesson teaches the course of `splab learn`.
//
// A lesson is a Markdown file that is also a text/template, beside an ordinary
// experiment of the same name. Its actions quote source code, ask questions,
// run SQL and the experiment, and put the results into words. Package lessons
// lists them. What comes out is read into a doc.Doc, and laid out as a report is.
package lesson

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/template"

	"splab/lab/internal/fault"
	"splab/lab/internal/textfile"
)

// Lesson is one parsed lesson.
type Lesson struct {
	Number  int    // from the file's name; 0 when it has none
	Name    string // the file's name without number or extension
	Title   string
	Summary string // the first paragraph
	// Experiment is the TOML text, and ExperimentFile how messages name it.
	Experiment, ExperimentFile string

	text *template.Template
}

// All parses the lessons in course, in the order of their files' names.
func All(course fs.FS) ([]*Lesson, error) {
	files, err := fs.Glob(course, "*.md")
	if err != nil {
		return nil, err
	}
	all := make([]*Lesson, len(files))
	for i, file := range files {
		all[i], err = load(file, func(name string) ([]byte, error) { return fs.ReadFile(course, name) })
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Find returns the lesson in course with that number or name, or the user's
// own when which is the path of a Markdown file.
func Find(course fs.FS, which string) (*Lesson, error) {
	if filepath.Ext(which) == ".md" {
		l, err := load(which, os.ReadFile)
		return l, fault.Input(err)
	}
	all, err := All(course)
	if err != nil {
		return nil, err
	}
	number, _ := strconv.Atoi(which)
	var names []string
	for _, l := range all {
		if which == l.Name || (number > 0 && number == l.Number) {
			return l, nil
		}
		names = append(names, l.Name)
	}
	return nil, fault.Inputf("there is no lesson %q; give a number from 1 to %d, FILE.md or a name: %s",
		which, len(all), fault.Suggest(which, names))
}

func load(file string, read func(name string) ([]byte, error)) (*Lesson, error) {
	readText := func(name string) (string, error) {
		data, err := read(name)
		if err != nil {
			return "", fault.Inputf("%w; a lesson is NAME.md with its experiment in NAME.toml beside it", err)
		}
		text, err := textfile.Decode(data)
		if err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
		return text, nil
	}
	markdown, err := readText(file)
	if err != nil {
		return nil, err
	}
	l, err := parse(file, markdown)
	if err != nil {
		return nil, err
	}
	l.Experiment, err = readText(l.ExperimentFile)
	return l, err
}

func parse(file, markdown string) (*Lesson, error) {
	stem := strings.TrimSuffix(file, ".md")
	l := &Lesson{Name: filepath.Base(stem), ExperimentFile: stem + ".toml"}
	if prefix, name, ok := strings.Cut(l.Name, "-"); ok {
		if number, err := strconv.Atoi(prefix); err == nil {
			l.Number = number
			l.Name = name
		}
	}

	heading, rest, _ := strings.Cut(markdown, "\n")
	title, ok := strings.CutPrefix(heading, "# ")
	if !ok {
		return nil, fault.Inputf("%s:1: a lesson starts with its title, as in \"# The ladder\"", file)
	}
	summary, _, _ := strings.Cut(strings.TrimSpace(rest), "\n\n")
	l.Title = title
	l.Summary = strings.Join(strings.Fields(summary), " ")

	var err error
	if l.text, err = template.New(file).Funcs(new(session).actions()).Parse(markdown); err != nil {
		return nil, fault.Inputf("%s", strings.TrimPrefix(err.Error(), "template: "))
	}
	return l, nil
}
