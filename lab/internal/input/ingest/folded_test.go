package ingest

import (
	"fmt"
	"strings"
	"testing"
)

func TestFolded(t *testing.T) {
	var periods string
	var recovered []string
	for i := 1; i <= leastStacks; i++ {
		periods += fmt.Sprintf("main;f%d %d\n", i, i*250000)
		recovered = append(recovered, fmt.Sprintf("main;f%d %d %d", i, i, i*250000))
	}
	check(t, []example{
		{
			name: "fractions",
			text: "a;b 1.5\na;c 0,25\na;d 2\na;e 1e-3\n",
			want: "weight/micro: a;b 1500000 | a;c 250000 | a;d 2000000 | a;e 1000",
		},
		{
			name: "spaces",
			text: "my app;operator new(unsigned long)\t 7 \nworker 2;f 1\n",
			want: "samples/count: my app;operator new(unsigned long) 7 | worker 2;f 1",
		},
		{name: "no callers", text: "palloc 3\nmemcpy 1\n", want: "samples/count: palloc 3 | memcpy 1"},
		{
			name: "DTrace",
			text: "postgres`main;postgres`palloc 3\n",
			want: "samples/count: main;palloc@postgres 3",
		},
		{
			name: "bcc's mark between user and kernel",
			text: "postgres;pwrite64;-;ext4_sync_file 3\npostgres;pwrite64 2\n-;schedule_[k] 1\n",
			want: "samples/count: postgres;pwrite64;ext4_sync_file@[kernel.kallsyms] 3 | " +
				"postgres;pwrite64 2 | schedule@[kernel.kallsyms] 1",
		},
		{
			name:    "bcc's wakers",
			text:    "postgres;epoll_wait;-;schedule;--;try_to_wake_up;-;send;psql 3\n",
			want:    "off-cpu/count: postgres;epoll_wait;schedule;[waiting] 3",
			warning: "who ended each wait",
		},
		{
			name: "off the CPU",
			text: "a;finish_task_switch.isra.0 900\nb;__schedule;bpf_prog_1 50\nc;[waiting] 30\nd 20\n",
			want: "off-cpu/count: a;finish_task_switch.isra.0;[waiting] 900 | " +
				"b;__schedule;bpf_prog_1;[waiting] 50 | c;[waiting] 30 | d;[waiting] 20",
			warning: "time off the CPU",
		},
		{
			name: "on the CPU, and often in the scheduler",
			text: "a;finish_task_switch 6\nb 4\n",
			want: "samples/count: a;finish_task_switch 6 | b 4",
		},
		{name: "a program's own schedule", text: "main;schedule 6\n", want: "samples/count: main;schedule 6"},
		{
			name: "bpftrace's offsets",
			text: "main+12;palloc+4 3\nmain+12;palloc+80 2\nmain+9;operator+ 1\n",
			want: "samples/count: main;palloc 5 | main;operator+ 1",
		},
		{
			name: "splab's own names",
			text: "main;[waiting] 3\n[unlisted] 1\n",
			want: "samples/count: main;[waiting] 3 | [unlisted] 1",
		},
		{
			name:    "bad counts",
			text:    "a;b 1\na;c 2\na;d -1\na;e NaN\na;f\na;g 0\n",
			want:    "samples/count: a;b 1 | a;c 2",
			warning: "skipped 3 lines",
		},
		{
			name:    "one period",
			text:    periods,
			want:    "samples/count weight/count: " + strings.Join(recovered, " | "),
			warning: "multiple of 250000",
		},
		{
			name:    "many periods",
			text:    "a;b 912837465\na;c 1\n",
			want:    "weight/count: a;b 912837465 | a;c 1",
			warning: "too large to be samples",
		},
		{name: "ambiguous comma", text: "a;b 1\na;c 2\na;d 1,234\n", err: "line 3: the comma"},
		{name: "difference", text: "a;b 1 2\na;c 3 4\n", err: "two counts"},
		{name: "nothing", text: "a;b 0\n", err: "every count is 0"},
		{name: "overflow", text: "a;b 1e300\n", err: "more than the limit"},
	})
}
