package main

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"splab/lab"
)

// progress shows lab's news on standard error: as one redrawn line on a
// terminal, else as plain lines. It draws only when it is called, and so never
// during a sample.
type progress struct {
	bar     *progressbar.ProgressBar // nil in a log
	stage   string
	printed time.Time
	// done is the length of the bar, which a stage of unknown length leaves as it is.
	done int
}

const (
	barSteps = 1000
	barWidth = 24
	// logEvery is how often a long stage gets another line in a log.
	logEvery = 15 * time.Second
)

// newProgress returns a progress, which the caller must finish.
func newProgress() *progress {
	if !isTerminal(os.Stderr) {
		return &progress{}
	}
	return &progress{bar: progressbar.NewOptions(barSteps,
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetWidth(barWidth),
		progressbar.OptionSetPredictTime(false),
		progressbar.OptionSetElapsedTime(false),
		progressbar.OptionShowDescriptionAtLineEnd(),
		progressbar.OptionUseANSICodes(true),
	)}
}

// show draws news. The zero value clears the line.
func (p *progress) show(news lab.Progress) {
	if news == (lab.Progress{}) {
		p.finish()
		return
	}
	if news.Note != "" {
		p.finish()
		fmt.Fprintln(os.Stderr, news.Note)
		return
	}
	pause := logEvery
	if p.bar != nil {
		pause = 250 * time.Millisecond
	}
	if news.Stage == p.stage && time.Since(p.printed) < pause {
		return
	}
	p.stage = news.Stage
	p.printed = time.Now()
	line := news.Stage
	if news.Total > 0 {
		line += fmt.Sprintf(" (about %s left)", max(time.Second, news.Left.Round(time.Second)))
	}
	if p.bar == nil {
		fmt.Fprintln(os.Stderr, line)
		return
	}
	// a line that wraps cannot be redrawn
	if columns, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && columns > 0 {
		runes := []rune(line)
		line = string(runes[:min(len(runes), max(0, columns-barWidth-12))])
	}
	p.bar.Describe(line + "\033[K")
	if news.Total > 0 {
		p.done = int(min(barSteps-1, barSteps*(1-news.Left.Seconds()/news.Total.Seconds())))
	}
	_ = p.bar.Set(p.done)
}

// finish clears the line, so that other output can follow.
func (p *progress) finish() {
	if p.bar != nil {
		fmt.Fprint(os.Stderr, "\r\033[2K")
	}
	p.stage = ""
	p.done = 0
}
