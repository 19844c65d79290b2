package counter

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"splab/lab/internal/labtest"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// diskBytes is how much the kernel has fetched from storage for the backend.
func (f fixture) diskBytes(t *testing.T) (n float64) {
	t.Helper()
	text, err := f.srv.Host().ReadFile(t.Context(), fmt.Sprintf("/proc/%d/io", f.conn.PID()))
	if err != nil {
		t.Skipf("this kernel does not account for I/O: %v", err)
	}
	_, after, _ := strings.Cut(string(text), "\nread_bytes: ")
	if _, err := fmt.Sscan(after, &n); err != nil {
		t.Fatal(err)
	}
	return n
}

func (f fixture) testColdCache(t *testing.T) {
	var warning string
	evict := func(ctx context.Context, conn *wire.Conn) (err error) {
		notCold, err := EvictCaches(ctx, conn)
		warning = strings.Join(record.NewDoubts(notCold...).Warnings, "\n")
		return err
	}
	f.count(t, "select count(*) from sample", evict).
		expect(t, map[record.Count]float64{"buffer_reads": f.pages(t), "buffer_hits": 0})

	needLinux(t)
	if strings.Contains(warning, "set TMPDIR") {
		t.Skip(warning)
	}
	if err := evict(t.Context(), f.conn); err != nil || warning != "" {
		t.Fatal(err, warning)
	}
	before := f.diskBytes(t)
	f.exec(t, "select length(pg_read_binary_file(pg_relation_filepath('sample')))")
	if read := f.diskBytes(t) - before; read < f.pages(t)*8192 {
		t.Errorf("only %v bytes of %v pages came from the disk", read, f.pages(t))
	}

	f.exec(t, "begin; declare held cursor for select * from sample; fetch held")
	defer f.exec(t, "rollback")
	if err := evict(t.Context(), f.conn); err != nil || !strings.Contains(warning, "in use") {
		t.Errorf("with a pinned page: %v, %q", err, warning)
	}
}

// Other backends are idle when splab evicts, but nothing may rest on that.
func (f fixture) testEvictionKeepsData(t *testing.T) {
	const updates = 3000
	f.exec(t, "create table tally as select i, 0 as n from generate_series(0, 999) i; "+
		"create index on tally (i)")
	writer := labtest.Connect(t, f.srv, f.database)
	done := make(chan error, 1)
	go func() {
		done <- writer.Exec(t.Context(), fmt.Sprintf(`do $$ begin for k in 1..%d loop
			update tally set n = n + 1 where i = k * 37 %% 1000; end loop; end $$`, updates))
	}()
	for len(done) == 0 {
		f.exec(t, "select splab.evict_buffers()")
	}
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	f.exec(t, "select splab.evict_buffers()")
	if sum := f.value(t, "select sum(n) from tally"); sum != fmt.Sprint(updates) {
		t.Errorf("%s of %d updates are left", sum, updates)
	}
}

func TestEvictOnTmpfsWarns(t *testing.T) {
	needLinux(t)
	t.Setenv("TMPDIR", "/dev/shm")
	srv := labtest.Server(t, "local")
	warning, err := EvictCaches(t.Context(), labtest.Connect(t, srv, labtest.Database(t, srv)))
	if err != nil || !strings.Contains(fmt.Sprint(warning), "tmpfs") {
		t.Errorf("got %v, %v", warning, err)
	}
}
