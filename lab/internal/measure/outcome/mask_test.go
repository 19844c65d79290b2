package outcome

import (
	"bytes"
	"testing"
)

func FuzzTokens(f *testing.F) {
	for _, value := range []string{`{"at": "2020-01-01", "n": 1.50}`, `["a",)`, "", ": ", "-.", `(\\,)`} {
		f.Add([]byte(value))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		if bytes.Contains(value, masked) {
			t.Skip("the server sends no zero byte")
		}
		all, tokens := tokenSet{}, 0
		eachToken(value, func(_, token []byte, hash uint64) {
			all[hash] = true
			tokens += min(1, len(token))
		})
		withoutScale := func(text []byte) []byte {
			return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("0"), nil), []byte("."), nil)
		}
		if got := all.appendMasked(nil, value); !bytes.Equal(withoutScale(got), withoutScale(value)) {
			t.Errorf("%q became %q, though no token varies", value, got)
		}
		if got := (tokenSet{}).appendMasked(nil, value); bytes.Count(got, masked) != tokens {
			t.Errorf("%q has %d tokens, and became %q when all varied", value, tokens, got)
		}
	})
}
