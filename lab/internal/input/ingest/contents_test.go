package ingest

import "testing"

func TestTablesByNumber(t *testing.T) {
	const (
		first  = "share/ppm: f 300000 | g 100000 | [unlisted] 600000"
		second = "share/ppm: h 90000 | f 80000 | [unlisted] 830000"
	)
	var examples []example
	for name, text := range map[string]string{
		"second begins lower": "30.00% [.] f\n10.00% [.] g\n\n9.00% [.] h\n8.00% [.] f\n",
		"own headings": "# Overhead  Symbol\n30.00% [.] f\n10.00% [.] g\n" +
			"# Overhead  Symbol\n9.00% [.] h\n8.00% [.] f\n",
		"side by side": " 30.00%  [.] f      9.00%  [.] h\n 10.00%  [.] g      8.00%  [.] f\n",
		"with a bar":   "+ 30.00% [.] f | + 9.00% [.] h\n+ 10.00% [.] g | + 8.00% [.] f\n",
		"with tabs":    "> 30,00% [.] f\t9,00% [.] h\n> 10,00% [.] g\t8,00% [.] f\n",
		"unlike columns side by side": "# Overhead  Symbol    # Overhead  Sys  Symbol\n" +
			"    30.00%  [.] f          9.00%  [.] h\n    10.00%  [.] g          8.00%  [.] f\n",
		"Children side by side": "Children  Self  Symbol   Children  Self  Symbol\n" +
			"90.00% 30.00% [.] f      70.00% 9.00% [.] h\n50.00% 10.00% [.] g      60.00% 8.00% [.] f\n",
	} {
		examples = append(examples,
			example{name: name, text: text, want: first, warning: "the text has 2 profiles"},
			example{name: name + " #1", text: text, table: 1, want: first},
			example{name: name + " #2", text: text, table: 2, want: second},
			example{name: name + " #3", text: text, table: 3, err: "has 2 profiles; choose from #1 to #2"})
	}
	check(t, examples)
}

func TestTablesOfUnlikeLength(t *testing.T) {
	const (
		top    = " 30.00%  [.] f     50.00%  [.] g     70.00%  [.] h\n"
		ragged = top +
			"                   20.00%  [.] i      6.00%  [.] j\n" +
			"                    5.00%  [.] k\n"
		below = top + " 10.00%  [.] i\n\n 90.00%  [.] j\n"
	)
	check(t, []example{
		{
			name: "left", text: ragged, want: "share/ppm: f 300000 | [unlisted] 700000",
			warning: "3 profiles side by side",
		},
		{
			name: "middle", text: ragged, table: 2,
			want: "share/ppm: g 500000 | i 200000 | k 50000 | [unlisted] 250000",
		},
		{name: "right", text: ragged, table: 3, want: "share/ppm: h 700000 | j 60000 | [unlisted] 240000"},
		{name: "longest", text: below, table: 1, want: "share/ppm: f 300000 | i 100000 | [unlisted] 600000"},
		{name: "below them", text: below, table: 4, want: "share/ppm: j 900000 | [unlisted] 100000"},
	})
}

func TestNumbersCountEveryTable(t *testing.T) {
	const (
		events = "# Samples: 2K of event 'page-faults'\n100.00% [.] f\n" +
			"# Samples: 2K of event 'cycles'\n100.00% [.] g\n"
		changes = "10.00% +2.00% [.] f\n\n100.00% [.] g\n"
	)
	check(t, []example{
		{name: "other event", text: events, table: 1, want: "share/ppm: f 1000000"},
		{name: "wrong event", text: events, table: 1, event: "cycles", err: `no event "cycles"`},
		{name: "first is of no use", text: changes, err: "choose one with FILE#1 to FILE#2"},
		{name: "second is", text: changes, table: 2, want: "share/ppm: g 1000000"},
		{name: "only one", text: "a;b 1\n", table: 1, want: "samples/count: a;b 1"},
		{name: "no second", text: "a;b 1\n", table: 2, err: "only one profile in it; leave out #2"},
	})
}
