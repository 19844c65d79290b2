package attribute

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// The parts of a gap that make a call its cause: any call, and one whose meaning is known.
const (
	mostOfGap = 0.5
	muchOfGap = 0.25
)

const (
	mostKnownCauses = 3
	// everywhere is the share of both profiles above which a call, such as PortalRun, explains nothing.
	everywhere = 0.9
)

// byCause has a row for each function, and one for each meaning, with the time in and below it.
const byCause Label = "cause"

// ofMeaning is the category in the key of a meaning's row.
const ofMeaning = "meaning"

// reach is what the stacks of one profile show of a row besides its weight.
type reach struct {
	depth   float64            // the sum over its stacks, each times its weight
	entries map[string]float64 // the weight by the function through which they enter it
	first   *function          // one of those functions
	callers map[rowKey]float64 // the weight by the row that comes before it in a stack
}

// groupCauses counts a stack once in a row, at its outermost frame there.
func groupCauses(t *totals, names naming) map[rowKey]*reach {
	reaches := map[rowKey]*reach{}
	seen := map[rowKey]bool{}
	t.group(byCause, false, func(_ *profile.Sample, stack []frame, weight float64, add func(rowKey, string)) {
		clear(seen)
		var caller rowKey
		from, to := tellingFrames(stack)
		for depth, f := range stack[:to] {
			name, shown := names(f.function)
			key := rowKey{name: name}
			if f.meaning != "" {
				key = rowKey{category: ofMeaning, name: f.meaning}
			}
			if depth < from || seen[key] || f.meaning == "" && !mayBeCause(f) {
				continue
			}
			seen[key] = true
			add(key, shown)
			if reaches[key] == nil {
				reaches[key] = &reach{
					entries: map[string]float64{}, first: f.function, callers: map[rowKey]float64{},
				}
			}
			reaches[key].depth += weight * float64(depth)
			reaches[key].entries[shown] += weight
			reaches[key].callers[caller] += weight
			caller = key
		}
	})
	return reaches
}

// tellingFrames bounds the frames of a stack that can be a cause. Those down to the main loop, such as
// _start, are in every stack. Those that make a system call or put a process to sleep, such as
// epoll_wait and ProcSleep, are the same whatever asked for that.
func tellingFrames(stack []frame) (from, to int) {
	from = innermost(stack, func(f frame) bool { return f.root }) + 1
	leaf := stack[len(stack)-1].charged
	if leaf != waiting && leaf != kernel {
		return from, len(stack)
	}
	return from, 1 + innermost(stack, func(f frame) bool {
		sleeps := leaf == waiting && f.category == lock || strings.HasPrefix(f.identity, "WaitEventSetWait")
		return !sleeps && !slices.Contains([]string{support, kernel, waiting, unnamed}, f.category)
	})
}

// mayBeCause leaves out what has no name to look up, what every stack has, and what its
// category already names.
func mayBeCause(f frame) bool {
	nameless := f.merged != ""
	return !nameless && !f.root && f.name[0] != '[' &&
		!slices.Contains([]string{allocset, memcpy, kernel, waiting, unnamed}, f.charged)
}

type candidate struct {
	record.Cause
	depth    float64
	function *function
}

// causes finds the deepest calls that hold most of a gap, and the well-known ones that hold much.
func (c *comparison) causes(total record.Change, names naming) []record.Cause {
	gap := total.Delta.Value
	if gap == 0 || c.tested && !total.Significant {
		return nil
	}
	inBase := groupCauses(c.base.totals, names)
	reaches, inFaster, slower := groupCauses(c.new.totals, names), inBase, c.new
	if gap < 0 {
		reaches, inFaster, slower = inFaster, reaches, c.base
	}
	rebuilt := newMatcher(c.base.profile, c.new.profile).unlike
	z := threshold(c.testable(byCause))
	var known, others []candidate
	for _, key := range c.keys(byCause) {
		b := c.base.by[byCause][key]
		n := c.new.by[byCause][key]
		change := c.compare(b, n, z)
		share := min(c.arisen(b, n)/gap, change.Delta.Value/gap, 1)
		if share < muchOfGap || c.tested && !change.Significant ||
			min(c.base.share(b), c.new.share(n)) >= everywhere {
			continue
		}
		if rebuilt[reaches[key].first.module] && c.wasReplaced(key, reaches, inFaster, z) {
			continue
		}
		weight := slower.by[byCause][key].weight
		found := candidate{
			Cause:    record.Cause{Functions: reaches[key].mainEntries(weight), Share: share},
			depth:    reaches[key].depth / weight,
			function: reaches[key].first,
		}
		if key.category == ofMeaning {
			found.Meaning = key.name
			known = append(known, found)
		} else if share >= mostOfGap {
			others = append(others, found)
		}
	}
	return chooseCauses(known, others)
}

// wasReplaced reports whether a row that only the slower side has was renamed or inlined in the faster
// side's build. The nearest caller that both sides have is then the cause. The evidence is that this
// caller has a callee which only the faster side has, or that it has changed by less than the row.
func (c *comparison) wasReplaced(key rowKey, slower, faster map[rowKey]*reach, z float64) bool {
	const notable = 0.05 // of the row's time
	change := func(key rowKey) record.Change {
		return c.compare(c.base.by[byCause][key], c.new.by[byCause][key], z)
	}
	if faster[key] != nil {
		return false
	}
	caller, found := sharedCaller(key, slower, faster)
	if !found {
		return false
	}
	own := math.Abs(change(key).Delta.Value)
	for other := range faster {
		if slower[other] != nil || math.Abs(change(other).Delta.Value) < notable*own {
			continue
		}
		if above, _ := sharedCaller(other, faster, slower); above == caller {
			return true
		}
	}
	whole := change(caller).Delta
	return max(math.Abs(whole.Low), math.Abs(whole.High)) < (1-notable)*own
}

// sharedCaller follows a row's main callers on its own side, up to one that the other side has too.
func sharedCaller(key rowKey, own, other map[rowKey]*reach) (caller rowKey, found bool) {
	for range len(own) { // as the main callers may form a circle
		callers := table{}
		for caller, weight := range own[key].callers {
			callers[caller] = &row{weight: weight}
		}
		if key = callers.ranked()[0]; own[key] == nil || other[key] != nil {
			break
		}
	}
	return key, other[key] != nil
}

// arisen is how much of the gap arose under a row. Work that was only moved there, as when a
// function is renamed or no longer inlined, leaves its category as it was. So a row is credited,
// in each category, with no more than the change in that category as a whole.
func (c *comparison) arisen(b, n *row) (sum float64) {
	in := func(side noise, r *row, category string, total float64) float64 {
		if r == nil {
			return 0
		}
		return r.byCategory[category] / side.all.weight * total
	}
	for _, key := range c.keys(ByCategory) {
		change := func(b, n *row) float64 {
			return in(c.new, n, key.category, c.newTotal) - in(c.base, b, key.category, c.baseTotal)
		}
		whole := change(&c.base.all, &c.new.all)
		sum += min(max(change(b, n), min(whole, 0)), max(whole, 0))
	}
	return sum
}

func (r *reach) mainEntries(weight float64) (functions []record.Symbol) {
	const notable = 0.2
	for i, name := range heaviestFirst(r.entries) {
		if i == 0 || r.entries[name] >= notable*weight {
			functions = append(functions, record.Symbol(name))
		}
	}
	return functions
}

// chooseCauses prefers calls that can be put in plain words. If one of those holds most of the gap,
// another is named only if it tells more.
func chooseCauses(known, others []candidate) []record.Cause {
	holdsMost := func(c candidate) bool { return c.Share >= mostOfGap }
	byDepth := func(a, b candidate) int { return cmp.Compare(a.depth, b.depth) }
	slices.SortStableFunc(known, func(a, b candidate) int {
		if holdsMost(a) && holdsMost(b) {
			return byDepth(b, a)
		}
		return cmp.Compare(b.Share, a.Share)
	})
	chosen := known[:min(len(known), mostKnownCauses)]
	if slices.ContainsFunc(chosen, holdsMost) {
		deepest := slices.MaxFunc(chosen, byDepth)
		others = slices.DeleteFunc(others, func(c candidate) bool { return !c.tellsMoreThan(deepest) })
	}
	if len(others) > 0 {
		chosen = append(chosen, slices.MaxFunc(others, byDepth))
	}
	slices.SortStableFunc(chosen, byDepth)
	var causes []record.Cause
	for _, c := range chosen {
		causes = append(causes, c.Cause)
	}
	return causes
}

// tellsMoreThan reports whether c, below a well-known call, is where that call's time really goes:
// an extension's function, or work such as a join that leaves the call next to nothing of its own.
func (c candidate) tellsMoreThan(known candidate) bool {
	const nearlyAll = 0.9
	f := c.function
	leadsToQuery := f.category == portal || f.category == spi || strings.HasSuffix(f.identity, "ExecutorRun")
	isOtherWork := f.category != known.function.category && !leadsToQuery
	return c.depth > known.depth &&
		(f.category == workload || isOtherWork && c.Share >= nearlyAll*known.Share)
}
