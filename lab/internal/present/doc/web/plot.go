package web

import (
	"math"
	"slices"
	"strconv"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
)

// plot is doc.Curves in fractions of the plotting area, from the top left. The
// page places everything in percent, so it fits any width with text unscaled.
type plot struct {
	Caption, XTitle, YTitle string
	XTicks, YTicks          []tick
	Lines                   []line
	HasBest                 bool
}

type tick struct {
	At    float64
	Label string
}

type line struct {
	Name string
	// Hue and Dash are indexes of styles. Each line also has its own marker,
	// so that colour is not all that tells lines apart.
	Hue, Dash int
	Marker    string
	Marks     []mark
}

// mark is a point, and the segment to it from the point before.
type mark struct {
	X, Y, Low, High, FromX, FromY float64
	Text                          string
	Best                          bool
}

// wildest is how far above its point an interval may stretch the scale.
const wildest = 1.5

// widestLinear is the ratio of a plot's values beyond which a linear scale would flatten the least.
const widestLinear = 20

const hues = 7 // as many as figures.css has

var markers = []string{"●", "■", "▲", "◆", "▼", "✚", "★", "✖"}

func newPlot(c doc.Curves) plot {
	p := plot{Caption: c.Caption, XTitle: c.XTitle, YTitle: c.YTitle}
	xs, logX := spread(c.X)
	if logX {
		p.XTitle += " (log scale)"
	}
	for i, x := range xs {
		if i == 0 || x-p.XTicks[len(p.XTicks)-1].At >= 0.11 {
			p.XTicks = append(p.XTicks, tick{x, c.X[i]})
		}
	}
	least := math.Inf(1)
	most := 0.0
	for _, s := range c.Series {
		for _, point := range s.Points {
			least = min(least, point.Value)
			most = max(most, point.Value, min(point.High, wildest*point.Value))
		}
	}
	y, ticks := linearAxis(most)
	if most/least > widestLinear {
		y, ticks = logAxis(least, most)
		p.YTitle += " (log scale)"
	}
	for _, v := range ticks {
		p.YTicks = append(p.YTicks, tick{y(v), tickLabel(v)})
	}
	for i, s := range c.Series {
		l := line{Name: s.Name, Hue: i % hues, Dash: i / hues % 3, Marker: markers[i%len(markers)]}
		for j, point := range s.Points {
			m := mark{
				X: xs[point.X], Y: y(point.Value), Low: y(point.Low), High: y(point.High), Text: point.Text,
			}
			m.Best = point.Best
			p.HasBest = p.HasBest || point.Best
			m.FromX = m.X
			m.FromY = m.Y
			if j > 0 {
				m.FromX = l.Marks[j-1].X
				m.FromY = l.Marks[j-1].Y
			}
			l.Marks = append(l.Marks, m)
		}
		p.Lines = append(p.Lines, l)
	}
	return p
}

// spread places a parameter's values: by size if they are numbers, on a log
// scale if those grow by factors, and otherwise evenly.
func spread(values []string) (at []float64, logarithmic bool) {
	for _, s := range values {
		if v, err := strconv.ParseFloat(s, 64); err == nil && !math.IsNaN(v) && !math.IsInf(v, 0) {
			at = append(at, v)
		}
	}
	if len(at) < len(values) {
		at = make([]float64, len(values))
		for i := range at {
			at[i] = float64(i)
		}
	} else if logarithmic = at[0] > 0 && at[len(at)-1] >= 16*at[0]; logarithmic {
		for i := range at {
			at[i] = math.Log(at[i])
		}
	}
	least := slices.Min(at)
	most := slices.Max(at)
	for i, v := range at {
		at[i] = 0.5
		if most > least {
			at[i] = 0.06 + 0.88*(v-least)/(most-least)
		}
	}
	return at, logarithmic
}

// roundStep is the 1, 2 or 5 times a power of ten that cuts span into at most n parts.
func roundStep(span float64, n int) float64 {
	power := math.Pow(10, math.Floor(math.Log10(span/float64(n))))
	for _, m := range []float64{1, 2, 5} {
		if m*power*float64(n) >= span {
			return m * power
		}
	}
	return 10 * power
}

func linearAxis(most float64) (place func(float64) float64, ticks []float64) {
	step := roundStep(most, 6)
	steps := math.Ceil(most / step)
	for i := 0.0; i <= steps; i++ {
		ticks = append(ticks, i*step)
	}
	return func(v float64) float64 { return 1 - v/(steps*step) }, ticks
}

// logAxis ends at the nearest 1, 2 or 5 times a power of ten, and marks those too if there is room.
func logAxis(least, most float64) (place func(float64) float64, ticks []float64) {
	const mostDecadesInDetail = 3
	steps := []float64{1, 2, 5}
	if math.Log10(most/least) > mostDecadesInDetail {
		steps = steps[:1]
	}
	for e := math.Floor(math.Log10(least)); len(ticks) == 0 || ticks[len(ticks)-1] < most; e++ {
		for _, step := range steps {
			switch v := step * math.Pow(10, e); {
			case v <= least:
				ticks = []float64{v}
			case len(ticks) == 0 || ticks[len(ticks)-1] < most:
				ticks = append(ticks, v)
			}
		}
	}
	low := ticks[0]
	high := ticks[len(ticks)-1]
	return func(v float64) float64 { return 1 - math.Log(max(v, low)/low)/math.Log(high/low) }, ticks
}

func tickLabel(v float64) string {
	if v >= 1000 {
		return number.Fixed(v, 0)
	}
	return strconv.FormatFloat(v, 'g', 6, 64)
}
