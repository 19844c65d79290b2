package textfile

import (
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

func TestDecodeReadsWhatEditorsSave(t *testing.T) {
	const want = "select 'größe €';\nselect 2;\n"
	saved := map[string]string{
		"plain": want,
		"BOM":   "\xef\xbb\xbf" + want,
		"CRLF":  strings.ReplaceAll(want, "\n", "\r\n"),
		"CR":    strings.ReplaceAll(want, "\n", "\r"),
	}
	for name, order := range map[string]unicode.Endianness{
		"UTF-16LE": unicode.LittleEndian, "UTF-16BE": unicode.BigEndian,
	} {
		saved[name], _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(saved["CRLF"])
	}
	for name, data := range saved {
		if got, err := Decode([]byte(data)); got != want || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestDecodeNamesTheBadLine(t *testing.T) {
	for data, want := range map[string]string{
		"a\nb\xe9\n":                     "line 2 is neither",
		"\x7fELF\x02\x01\x01\x00abcdefg": "line 1 holds a NUL",
		"s\x00e\x00l\x00":                "UTF-16 without a byte order mark",
	} {
		if _, err := Decode([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", data, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00\r\x00\n\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := Decode(data)
		if err == nil && (!utf8.ValidString(text) || strings.Contains(text, "\x00")) {
			t.Errorf("accepted %q", text)
		}
	})
}
