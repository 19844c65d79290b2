package attribute

import (
	"regexp"
	"testing"

	"github.com/google/pprof/profile"
)

func TestNameRewritesGiveTheIdentity(t *testing.T) {
	for _, name := range []string{
		"ExecAgg", "AllocSetAlloc?", "heap_getnext.isra.0.cold", "memmove@plt", "memcpy@@GLIBC_2.14",
		"__memmove_avx_unaligned_erms", "__strlen_evex", "_platform_memmove", "__GI___libc_write",
		"__libc_malloc", "do_syscall_64_[k]", "_SPI_execute_plan",
	} {
		got := name
		for _, r := range NameRewrites() {
			got = regexp.MustCompile(r.Pattern).ReplaceAllString(got, r.With)
		}
		if want := identity(undecorated(name)); got != want {
			t.Errorf("%s becomes %s, want %s", name, got, want)
		}
	}
}

func TestSameBuild(t *testing.T) {
	built := func(server, extension string) *profile.Profile {
		b := newBuilder("samples").add("postgres!ExecAgg;mine.so!mine", 1)
		b.Mapping[0].BuildID = server
		b.Mapping[1].BuildID = extension
		return b.Profile
	}
	for _, c := range []struct {
		name string
		a, b *profile.Profile
		want bool
	}{
		{"the same", built("s", "e"), built("s", "e"), true},
		{"another server", built("s", "e"), built("t", "e"), false},
		{"another extension", built("s", "e"), built("s", "f"), false},
		{"unknown", built("", ""), built("", ""), false},
	} {
		if got := SameBuild(c.a, c.b); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}
