package lesson

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// question is the latest prediction that the lesson asked for.
type question struct {
	keys, labels []string
	guess        int // counts from 1; 0 when the reader made none
}

// ask takes options of the form "key: label". Only labels are shown.
func (s *session) ask(text string, options ...string) (string, error) {
	if len(options) < 2 {
		return "", errors.New("a question needs at least two options")
	}
	s.question = question{}
	fmt.Fprintf(&s.pending, "\n**Predict.** %s\n\n", text)
	for i, option := range options {
		key, label, ok := strings.Cut(option, ": ")
		if !ok {
			return "", fmt.Errorf("write the option %q as \"key: label\"", option)
		}
		s.question.keys = append(s.question.keys, key)
		s.question.labels = append(s.question.labels, label)
		fmt.Fprintf(&s.pending, "%d. %s\n", i+1, label)
	}
	if err := s.flush(); err != nil {
		return "", err
	}

	for s.screen.answers != nil {
		answer, err := s.screen.prompt(s.ctx,
			fmt.Sprintf("Your guess (1 to %d, or Enter to pass): ", len(options)))
		if err != nil || answer == "" {
			return "", s.fail(err)
		}
		if n, err := strconv.Atoi(answer); err == nil && n >= 1 && n <= len(options) {
			s.question.guess = n
			break
		}
	}
	return "", nil
}

// reveal answers the latest question. An empty key means that the run cannot tell.
func (s *session) reveal(key string) (string, error) {
	q := s.question
	right := slices.Index(q.keys, key) + 1
	switch {
	case key == "":
		return "This run does not settle the prediction.", nil
	case right == 0:
		return "", fmt.Errorf("%q is not an option of the last question", key)
	case q.guess == 0:
		return fmt.Sprintf("The answer here: **%s**.", q.labels[right-1]), nil
	case q.guess == right:
		return fmt.Sprintf("You were right: **%s**.", q.labels[right-1]), nil
	}
	return fmt.Sprintf("You said \"%s\". The answer here: **%s**.",
		q.labels[q.guess-1], q.labels[right-1]), nil
}
