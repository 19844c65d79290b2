package story

import "testing"

func TestBuildFactsKeepWhatBearsOnSpeed(t *testing.T) {
	got := compilerFlags("-Wall -Wpointer-arith -O2 -isystem /opt/include -I/x -march=native " +
		"-Wp,-D_FORTIFY_SOURCE=2 -fdebug-prefix-map=/a=/b -DUSE_VALGRIND")
	if want := "-O2 -march=native -Wp,-D_FORTIFY_SOURCE=2 -DUSE_VALGRIND"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	got = configureOptions(
		` '--prefix=/usr' '--enable-cassert' '--with-libraries=/opt/lib' '--with-blocksize=32' ` +
			`'AWK=mawk' 'CFLAGS=-O0' 'LDFLAGS=-flto -Wl,-rpath,/x -s'`)
	if want := "--enable-cassert --with-blocksize=32 LDFLAGS='-flto -s'"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
