//go:build slow

package lab_test

import (
	"strings"
	"testing"
	"time"

	"splab/lab"
)

// The versions take turns, with a lesson each.
func TestSlowEveryLesson(t *testing.T) {
	testLessons(t, "conda:18", "conda:12", "conda:17", "conda:16", "conda:14", "conda:13", "conda:15")
}

// scripts/test-on-19.sh runs this where the local server is 19.
func TestEveryLessonOnLocal(t *testing.T) { testLessons(t, "local") }

// The phrases rest on the server's behaviour, or on a function that takes much
// of a variant's time. None rests on a timing.
func testLessons(t *testing.T, servers ...string) {
	phrases := map[string][]string{
		"ladder":        {"heap_getnextslot", "call path in spi", "call path in core", "allocation"},
		"life-of-a-row": {"SPI TupTable", "ExecutorState", "call path in spi"},
		"fetch-size": {
			"1000001 8192 bytes", "call path in plpgsql", "fetch-all", "`total := total + v * v;`",
		},
		"palloc-and-memcpy": {
			"pfree(step 1)",
			"10000 78 MB",
			"call path in wide",
			"row takes 5.0",
			"calls/row",
		},
		"snapshots": {
			"0, 0, 0", "n ─ 0 1 2", "not allowed in a non-volatile function", "call path in volatile",
			"lines of volatile",
		},
		"plans":             {"call path in replan", "call path in call-nonatomic", "lines of call-atomic"},
		"skipping-the-copy": {"─ 3 ```", "row security applies to it", "| table scans |"},
		"slow-function": {
			"customer_pkey is not used, because id is cast to numeric", "lines of original", "same answer",
		},
	}
	all, err := lab.Lessons()
	if err != nil {
		t.Fatal(err)
	}
	for i, lesson := range all {
		t.Run(lesson.Name, func(t *testing.T) {
			opts := lab.LearnOptions{Server: servers[i%len(servers)], Time: time.Second, Format: "markdown"}
			lessonSays(t, learn(t, lesson.Name, opts), append(phrases[lesson.Name], "# "+lesson.Title)...)
		})
	}
}

func TestSlowLessonIsOneRun(t *testing.T) {
	t.Setenv("SPLAB_CACHE", t.TempDir()) // where no other test's run shows
	text := learn(t, "2", lab.LearnOptions{Server: "local", Time: 300 * time.Millisecond, Profile: "off"})
	if strings.Contains(text, "Another splab") || !strings.Contains(text, "This needs a profile") {
		t.Errorf("want no warning of the lesson's own query server, and a note for each missing profile:\n%s",
			text)
	}
}
