package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"splab/lab"
)

// progress shows lab's news on standard error. A terminal gets the table so far and a bar, which are
// redrawn, and a log gets plain lines. It draws only when it is called, and so never during a sample.
type progress struct {
	bar     *progressbar.ProgressBar // nil in a log
	stage   string
	printed time.Time
	// done is the length of the bar, which a stage of unknown length leaves as it is.
	done int
	// above counts the lines of the table that is on the screen.
	above int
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
		bound := "about"
		if news.AtMost {
			bound = "at most"
		}
		line += fmt.Sprintf(" (%s %s left)", bound, max(time.Second, news.Left.Round(time.Second)))
	}
	if p.bar == nil {
		fmt.Fprintln(os.Stderr, line)
		return
	}
	// Neither a line that wraps nor one that has left the screen can be redrawn.
	columns, rows, err := term.GetSize(int(os.Stderr.Fd()))
	if err != nil || columns == 0 {
		columns, rows = 80, 24
	}
	p.drawTable(news.Table, columns-1, rows-2)
	p.bar.Describe(clip(line, columns-barWidth-12) + "\033[K")
	if news.Total > 0 {
		p.done = int(min(barSteps-1, barSteps*(1-news.Left.Seconds()/news.Total.Seconds())))
	}
	_ = p.bar.Set(p.done)
}

func clip(line string, columns int) string { return runewidth.Truncate(line, max(0, columns), "") }

// drawTable replaces the one on the screen in a single write, and leaves the cursor on the line below it.
func (p *progress) drawTable(table string, columns, rows int) {
	lines := slices.Collect(strings.Lines(table))
	if rows = max(1, rows); len(lines) > rows {
		lines = append(lines[:rows-1], fmt.Sprintf("and %d more", len(lines)-rows+1))
	}
	text := "\r" + strings.Repeat("\033[A", p.above)
	for _, line := range lines {
		text += clip(strings.TrimSuffix(line, "\n"), columns) + "\033[K\n"
	}
	fmt.Fprint(os.Stderr, text+"\033[J")
	p.above = len(lines)
}

// finish clears the table and the bar, so that other output can follow.
func (p *progress) finish() {
	if p.bar != nil {
		p.drawTable("", 0, 0)
	}
	p.stage = ""
	p.done = 0
}
