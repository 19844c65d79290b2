package plain

import (
	"bytes"
	"fmt"
	"html"
	"os/exec"
	"strings"
	"testing"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/shell"
)

func TestFoldedCommandRunsTheSame(t *testing.T) {
	long := strings.Repeat("long name ", 20)
	for _, arguments := range []string{
		`compare norm --pg old=conda:13 --pg new=conda:18 --set batch=1,10,100,1000 ` +
			`--variant sql,spi --time 20s`,
		`--setup '` + long + `' '' x`,
		`"it's ` + long + `" it\'s 'a'\''b' a\ b`,
		`größe 'größe 行数' "größe" ` + strings.Repeat("行", 30),
		strings.Repeat("/directory", 40) + " 'tab\there' '$HOME `id` \\'",
		"--set 'sql=line one\nline two'",
	} {
		command := `printf '<%s>' ` + arguments
		lines := (&page{width: 72, mail: true}).command(command)
		for _, line := range lines {
			words, _ := shell.Split(strings.TrimSuffix(line, continued))
			breaksWord := strings.HasSuffix(line, `\`) && !strings.HasSuffix(line, continued)
			if len(line) > 72 && len(words) > 1 || breaksWord ||
				strings.ContainsFunc(line, func(r rune) bool {
					return r > unicode.MaxASCII || unicode.IsControl(r)
				}) {
				t.Errorf("not fit for mail: %q", line)
			}
		}
		folded := strings.Join(lines, "\n")
		want, err := exec.Command("sh", "-c", command).Output()
		if err != nil {
			t.Fatal(err)
		}
		if got, err := exec.Command("sh", "-c", folded).Output(); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s\nprinted %q (%v), want %q", folded, got, err, want)
		}
	}
}

func FuzzWrap(f *testing.F) {
	f.Add("spi@new,batch=1,shape=narrow costs 1,000 ns", uint8(9))
	f.Add("行数の計算 std::vector<int>", uint8(0))
	f.Fuzz(func(t *testing.T, s string, n uint8) {
		s = printable(s)
		limit := int(n) + 3
		lines := wrap(s, limit)
		for _, line := range lines {
			if width(line) > limit {
				t.Errorf("%q is wider than %d", line, limit)
			}
		}
		got := strings.Join(lines, "")
		if strings.ReplaceAll(got, " ", "") != strings.ReplaceAll(s, " ", "") {
			t.Errorf("%q became %q", s, lines)
		}
	})
}

func FuzzMarkdownLiteral(f *testing.F) {
	for _, s := range []string{
		"__memcpy_avx", "a_b_ *c*", "1. x", "- x", "---", "-", "+", "# x", "<b>&amp;", "[a](b)", "a\\|b",
		"~~x~~", "é_x_é", "$x$",
	} {
		f.Add(s)
	}
	markdown := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough))
	f.Fuzz(func(t *testing.T, s string) {
		var source, out bytes.Buffer
		if err := Markdown(&source, doc.Doc{
			Sections: []doc.Section{{Blocks: []doc.Block{doc.Paragraph(s)}}},
		}); err != nil {
			t.Fatal(err)
		}
		if err := markdown.Convert(source.Bytes(), &out); err != nil {
			t.Fatal(err)
		}
		got := strings.TrimSuffix(strings.TrimPrefix(out.String(), "<p>"), "</p>\n")
		if strings.Contains(got, "<") || html.UnescapeString(got) != strings.TrimSpace(printable(s)) {
			t.Errorf("%q, written as %q, renders as %q", s, source.String(), out.String())
		}
	})
}

func TestWideTableLosesNoCell(t *testing.T) {
	table := doc.Table{
		Columns: []doc.Column{{Title: "name"}},
		Rows:    []doc.Row{{Cells: []doc.Cell{{Text: strings.Repeat("z", 200)}}}},
	}
	for i := range 40 {
		table.Columns = append(table.Columns, doc.Column{
			Title: fmt.Sprintf("variant-%d@server,batch=1000", i), Kind: doc.Number,
		})
		table.Rows[0].Cells = append(table.Rows[0].Cells, doc.Cell{Text: fmt.Sprintf("<%d.25>", i)})
	}
	var out strings.Builder
	if err := Email(&out, doc.Doc{Sections: []doc.Section{{Blocks: []doc.Block{table}}}}); err != nil {
		t.Fatal(err)
	}
	for _, cell := range table.Rows[0].Cells[1:] {
		if strings.Count(out.String(), cell.Text) != 1 {
			t.Errorf("%s is not there once", cell.Text)
		}
	}
	for line := range strings.SplitSeq(out.String(), "\n") {
		if len(line) > 72 {
			t.Errorf("too wide: %q", line)
		}
	}
}

func TestAWrappedCommentStaysOne(t *testing.T) {
	p := &page{width: 24, mail: true}
	p.code("a: ", "  select 1 -- but not b or c or d")
	if got := strings.Join(p.lines, "\n"); got != "a:   select 1 -- but not\n     -- b or c or d" {
		t.Errorf("got\n%s", got)
	}
}
