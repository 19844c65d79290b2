package attribute

import (
	"os"
	"strings"
	"testing"
)

func TestCategoryOfAStack(t *testing.T) {
	for want, stacks := range map[string][]string{
		"allocset": {
			"palloc0", "AllocSetAlloc?", "MemoryContextReset.part.0", "postgres!SlabFree.cold",
			"plpgsql.so!palloc@plt",
			"luaM_realloc_;libc.so.6!_int_malloc",
			"postgres!postgres+0x4a3f20 near AllocSetContextCreateInternal?",
		},
		"memcpy": {
			"libc-2.23.so!__memcpy_avx_unaligned", "__memmove_evex_unaligned_erms",
			"__memset_avx2_unaligned_erms", "__memcpy_sve",
			"__memmove_chk_ssse3", "memcpy@GLIBC_2.2.5", "libc.so.6!memmove?", "spi_test.so!memcpy@plt",
			"_platform_memmove$VARIANT$Haswell",
		},
		"kernel": {
			"[kernel.kallsyms]!memcpy", "[kernel.kallsyms]![unknown]", "read;entry_SYSCALL_64;memset",
			"kmalloc_[k]",
			"FileRead;libc.so.6!pread;[kernel]", "/lib/modules/xfs.ko.xz!xfs_read",
		},
		"workload": {
			"spitest.so!spi_norm", "spi_norm", "/ext/vector.so!ExecThing", "postgis-3.so!f;libgeos.so.3!g",
			"mine.so![unknown]",
		},
		"interpreter": {
			"plpgsql.so!anything", "plpgsql.so!plpgsql.so+0x1f00", "liblua5.3.so.0![unknown]",
			"exec_stmt_block", "Perl_pp_add",
		},
		"portal": {
			"PortalRunFetch;libc.so.6!__sigsetjmp", "PortalRun;postgres+0x10",
			"PortalRun;libc.so.6!libc.so.6+0x10",
		},
		"buffer": {
			"BufTableLookup;hash_search_with_hash_value;libc.so.6!__memcmp_avx2_movbe", "UnlockReleaseBuffer",
			"UnlockBuffer",
			"TrackBufferHit", "TrackNewBufferPin", "MarkSharedBufferDirtyHint",
			"SharedBufferBeginSetHintBits", "StartSharedBufferIO",
		},
		"sort": {"radix_sort_tuple", "radix_sort_recursive"},
		"plan": {
			"subquery_planner;lappend;new_list", "create_seqscan_path", "GetCachedPlan;copyObjectImpl",
		},
		"wal":        {"XLogRegisterBuffer", "pg_comp_crc32c_sse42"},
		"expression": {"ExecInterpExpr", "float8pl", "[generated]"},
		"waiting":    {"pg_sleep;[waiting]", "[kernel.kallsyms]!schedule;[waiting]"},
		"support":    {"libc-2.23.so!__sigsetjmp", "hash_search"},
		"other":      {"postgres!no_such_function", "ExecScan;no_such_function", "myapp!native_call"},
		"unnamed": {
			"ExecScan;postgres![unknown]", "0x00000000004a3f20", "ExecScan;libc.so.6![unknown]", "[postgres]",
			"postgres+0x10", "",
		},
		"unlisted": {"[unlisted]"},
	} {
		for _, stack := range stacks {
			if got := Explain(newBuilder("samples").add(stack, 1).untimed()).Costs[0].Category; got != want {
				t.Errorf("%q is in %s, want %s", stack, got, want)
			}
		}
	}
}

func TestTheMostSpecificPatternWins(t *testing.T) {
	r, err := parseRules("= a | #ffffff | a | a\n*Buffer X*\n= b | #ffffff | b | b\n" +
		"XLog* {Pin,Unpin}{,Local}Buffer\n= c | #ffffff | c | c\nXLog*Page*Read")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"ReadBuffer":       "a",
		"Xid":              "a",
		"XLogBuffer":       "b",
		"UnpinLocalBuffer": "b",
		"XLogPageRead":     "c",
		"XLogReadPage":     "b",
		"Buffers":          "",
	} {
		if got := r.functions.match(name); got != want {
			t.Errorf("%s is in %q, want %q", name, got, want)
		}
	}
}

func TestMistakesInRulesAreRefused(t *testing.T) {
	for _, text := range []string{
		"palloc", "= a | b", "= a | #ffffff | b | c\nx{y", "= a | #ffffff | b | c\nx x",
		"= a | #ffffff | b | c\nx* {x,y}*",
	} {
		if _, err := parseRules(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestManualListsEveryCategory(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/breakdowns.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range Categories() {
		if !strings.Contains(string(manual), "| `"+c.ID+"` |") {
			t.Errorf("docs/breakdowns.md has no row for %s", c.ID)
		}
	}
}

func FuzzRules(f *testing.F) {
	f.Add("= a | #ffffff | b | c\nmodule: *.so\n{x,y}*z", "xaz.isra.0", "m.so")
	f.Add("= a | #ffffff | b | c\n*", "[", "")
	f.Fuzz(func(t *testing.T, text, name, module string) {
		if r, err := parseRules(text[:min(len(text), 60)]); err == nil { // braces multiply
			r.describe(name, module)
		}
		if builtin().describe(name, module).category == "" {
			t.Errorf("%q in %q has no category", name, module)
		}
	})
}
