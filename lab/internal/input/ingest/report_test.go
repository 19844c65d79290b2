package ingest

import "testing"

func TestReportRows(t *testing.T) {
	var examples []example
	for _, text := range []string{
		"8.09% postgres postgres [.] AllocSetAlloc",
		"   8.09%  postgres  [.] AllocSetAlloc",
		"+    8,09%  my app 12  postgres  [.] AllocSetAlloc      ▒",
		"-   41.00%     8.09%  postgres  postgres  [.] AllocSetAlloc\n   - 30.11% palloc\n" +
			"      + 12.00% ExecScan",
		" 8.09%     0.00%     8.09%     9328:postgres  postgres  [.] AllocSetAlloc",
		" 8.09%  1204  postgres  postgres  [.] AllocSetAlloc   -      -",
		" 8.09% ,postgres ,postgres    ,[.] AllocSetAlloc",
		"8.09%\tpostgres\tpostgres\t[.] AllocSetAlloc <-- this one",
		"\x1b[31m 8.09%\x1b[m  postgres (deleted)  [.] AllocSetAlloc",
		"8.09%  postgres  postgres  [.]\nAllocSetAlloc",
		"> 8.09%  postgres  postgres\n> [.] AllocSetAlloc",
		"8.09%  postgres  postgres  [.] AllocSetAlloc\n8.09% AllocSetAlloc;palloc;main",
		"8.09%  postgres  postgres  [.] AllocSetAlloc\n        8.09%\n           AllocSetAlloc\n" +
			"           palloc",
		"# Overhead  Symbol  Shared Object\n 8.09%  [.] AllocSetAlloc   postgres",
		" 8.09%  postgres  /bin/postgres  0x5a1c20   B [.] AllocSetAlloc",
		"#  Period  Overhead  Shared Object  Symbol\n 250000  8.09%  postgres  [.] AllocSetAlloc",
		"Self  Children  Shared Object  Symbol\n 8.09%  41.00%  postgres  [.] AllocSetAlloc",
		"Samples: 9K of event 'cycles', 4000 Hz, Event count (approx.): 1\n" +
			"Overhead  Shared Object  Symbol\n 8.09%  postgres  [.] AllocSetAlloc\n...",
	} {
		examples = append(examples, example{
			name: text, text: text, want: "share/ppm: AllocSetAlloc@postgres 80900 | [unlisted] 919100",
		})
	}
	check(t, examples)
}

func TestReportTables(t *testing.T) {
	const (
		first  = "60.00% [.] f\n40.00% [.] g\n"
		second = "70.00% [.] g\n30.00% [.] h\n"
		want   = "share/ppm: f 600000 | g 400000"
		group  = "# Samples: 287  of events 'anon group { page-faults, cpu-clock }'\n# Overhead  Symbol\n" +
			" 10.00%  60.00%  [.] f\n 90.00%  40.00%  [.] g\n"
		top = "   PerfTop:    4015 irqs/sec  kernel: 9.1%  exact:  0.0% [4000Hz cpu-clock],  (all, " +
			"2 CPUs)\n-------\n\n"
	)
	check(t, []example{
		{
			name: "C++",
			text: "100.00%  app  [.] std::map<int, long>::operator[]",
			want: "share/ppm: std::map<int, long>::operator[]@app 1000000",
		},
		{
			name: "rounded up",
			text: "33.34% [.] f\n33.34% [.] g\n33.33% [.] h",
			want: "share/ppm: f 333400 | g 333400 | h 333300",
		},
		{
			name:    "comment between rows",
			text:    "60.00% [.] f\nwhich is 20% too much, and\n40.00% [.] g\n",
			want:    want,
			warning: "skipped 1 line",
		},
		{
			name:    "row without a symbol",
			text:    "60.00% [.] f\n5.00% postgres postgres [.]\n\n",
			want:    "share/ppm: f 600000 | [unlisted] 400000",
			warning: "line 2",
		},
		{
			name: "one function in two commands",
			text: "60.00% a  x [.] f\n\n40.00% b  x [.] f\n",
			want: "share/ppm: f@x 1000000",
		},
		{
			name:    "before and after",
			text:    "Before:\n" + first + "\nAfter:\n" + second,
			want:    want,
			warning: "2 profiles, and only #1, on lines 2 to 3, was read; choose one with FILE#1",
		},
		{
			name:    "quoted and new",
			text:    "> 60.00% [.] f\n\n30.00% [.] h\n",
			want:    "share/ppm: f 600000 | [unlisted] 400000",
			warning: "2 profiles",
		},
		{name: "run together", text: first + second, want: want, warning: "2 profiles"},
		{name: "run together, with nothing in common", text: first + "70.00% [.] h", err: "up to 170.00%"},
		{
			name: "two columns of unknown meaning",
			text: "10.00% 60.00% [.] f\n",
			err:  "cannot tell which figure",
		},
		{name: "only Children", text: "# Children  Symbol\n" + first, err: "cannot tell which figure"},
		{
			name: "sample column",
			text: "# Overhead  Samples  Symbol\n 60.00%  1200  [.] f\n 30.00%  600  [.] g\n",
			want: "samples/count share/ppm: f 1200 600000 | g 600 300000 | [unlisted] 200 100000",
		},
		{
			name: "exact sample count",
			text: "# Samples: 230  of event 'cycles'\n" + first,
			want: "samples/count share/ppm: f 138 600000 | g 92 400000",
		},
		{
			name: "two events",
			text: "# Samples: 2K of event 'page-faults'\n" + second +
				"\n# Samples: 2K of event 'cycles'\n" + first,
			want:    want,
			warning: "only cycles was read",
		},
		{name: "group", text: group, want: want, warning: "only cpu-clock was read"},
		{
			name:  "group's other event",
			text:  group,
			event: "page-faults",
			want:  "share/ppm: f 100000 | g 900000",
		},
		{name: "perf top's last screen", text: top + second + top + first, want: want, warning: "2 profiles"},
		{
			name: "no symbols",
			text: "# Overhead  Shared Object\n 65.65%  postgres\n",
			err:  "--sort dso,symbol",
		},
		{
			name: "perf diff",
			text: "# Baseline  Delta Abs  Shared Object  Symbol\n 10.00%  +2.00%  postgres  [.] f\n",
			err:  "output of perf diff",
		},
		{
			name: "perf diff without its heading",
			text: " 10.00%  +2.00%  postgres  [.] f\n 9.00%  -0.50%  postgres  [.] g\n",
			err:  "output of perf diff",
		},
		{name: "ratios", text: " 74.88%  0.990415  postgres  [.] f\n", err: "output of perf diff"},
		{name: "no event to choose", text: first, event: "cycles", err: "leave out --event cycles"},
	})
}
