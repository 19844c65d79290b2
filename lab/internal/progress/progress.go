// Package progress carries news of long work to whoever shows it.
package progress

import (
	"fmt"
	"sync"

	"splab/lab/options"
)

// News is a stage, or a note. The zero value says that other output follows.
type News = options.Progress

// Func receives news. A nil one drops it.
type Func func(News)

// Tell passes news on.
func (f Func) Tell(news News) {
	if f != nil {
		f(news)
	}
}

// Stage tells of a step whose length is not known.
func (f Func) Stage(step string) { f.Tell(News{Stage: step}) }

// Notef tells the user something.
func (f Func) Notef(format string, args ...any) { f.Tell(News{Note: fmt.Sprintf(format, args...)}) }

// Within puts a label before each stage.
func (f Func) Within(label string) Func {
	return func(news News) {
		if news.Stage != "" {
			news.Stage = label + ": " + news.Stage
		}
		f.Tell(news)
	}
}

// Serialized gives a Func that several goroutines may call.
func (f Func) Serialized() Func {
	var turn sync.Mutex
	return func(news News) {
		turn.Lock()
		defer turn.Unlock()
		f.Tell(news)
	}
}

// Clear makes way for other output.
func (f Func) Clear() { f.Tell(News{}) }
