package ingest

import (
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

func TestOtherFormatsAreNamed(t *testing.T) {
	examples := []example{
		{name: "PNG", text: "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", err: "a PNG picture; ask for the text"},
		{name: "JPEG", text: "\xff\xd8\xff\xe0\x00\x10JFIF\x00", err: "a JPEG picture"},
	}
	for _, file := range txtar.Parse([]byte(fixture(t, "others.txtar"))).Files {
		parts := strings.Split(string(file.Data), "~~~\n")
		for _, text := range append(parts, strings.Join(parts, "")) {
			quoted := "I see:\n> " + strings.ReplaceAll(text, "\n", "\r\n> ")
			examples = append(examples,
				example{name: file.Name, text: text, err: file.Name},
				example{name: file.Name + " in a mail", text: quoted, err: file.Name})
		}
	}
	check(t, examples)
}

func TestOtherOutputBesideAProfile(t *testing.T) {
	const other = " Performance counter stats for 'psql':\n\n#0  palloc (size=32) at mcxt.c:1082\n\n"
	for name, want := range fixtures {
		text := other + fixture(t, name)
		check(t, []example{{name: name, text: text, want: want, warning: "skipped 1 line"}})
	}
}
