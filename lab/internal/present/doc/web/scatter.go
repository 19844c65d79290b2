package web

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"splab/lab/internal/present/doc"
)

// scatter is doc.Strips as SVG paths on a grid of 1000 by 100, which the page
// stretches. Dots that fall on the same cell are drawn once, which bounds the
// file's size however long the run.
type scatter struct {
	Reach  string // how far from the median a strip extends, such as "10%"
	Blocks string
	Ticks  []tick
	Rows   []scatterRow
}

type scatterRow struct {
	Name, Median string
	Count        int
	// Beyond holds the dots that lie past Reach, drawn at the edge.
	Dots, Beyond string
}

func newScatter(s doc.Strips) scatter {
	var distances []float64
	for _, row := range s.Rows {
		for _, d := range row.Dots {
			distances = append(distances, math.Abs(d.Ratio-1))
		}
	}
	slices.Sort(distances)
	reach := min(1, roundStep(max(0.01, distances[len(distances)*95/100]), 1))
	out := scatter{Reach: tickLabel(100*reach) + "%"}

	x := func(at float64) int { return int(math.Round(1000 * at / s.Seconds)) }
	if len(s.Blocks) <= 60 { // more would be a grey wash
		for _, at := range s.Blocks {
			out.Blocks += fmt.Sprintf("M%d 0v100", x(at))
		}
	}
	for at, step := 0.0, roundStep(s.Seconds, 6); at <= s.Seconds*0.95; at += step {
		out.Ticks = append(out.Ticks, tick{at / s.Seconds, tickLabel(at) + " s"})
	}
	for _, row := range s.Rows {
		var dots, beyond strings.Builder
		drawn := map[[2]int]bool{}
		for _, d := range row.Dots {
			path := &dots
			off := (d.Ratio - 1) / reach
			if math.Abs(off) > 1 {
				path = &beyond
				off = math.Copysign(1.08, off)
			}
			cell := [2]int{x(d.At), 2 * int(math.Round(25-21*off))}
			if !drawn[cell] {
				drawn[cell] = true
				fmt.Fprintf(path, "M%d %dh0", cell[0], cell[1])
			}
		}
		out.Rows = append(out.Rows,
			scatterRow{row.Name, row.Median, len(row.Dots), dots.String(), beyond.String()})
	}
	return out
}
