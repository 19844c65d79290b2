package plain

import (
	"strings"

	"splab/lab/internal/present/doc"
)

const codeIndent = "    "

// deepestIndent leaves a line of mail room for the code itself.
const deepestIndent = 24

func (p *page) listing(l doc.Listing) {
	if l.Caption != "" {
		p.prose("", l.Caption, "")
	}
	p.code(codeIndent, l.Code)
}

// excerpts puts code beside its name, unless the names would leave it too little room.
func (p *page) excerpts(all doc.Excerpts) {
	const widestName = 16
	widest := 0
	for _, l := range all {
		widest = max(widest, width(p.clean(l.Caption)))
	}
	for _, l := range all {
		if widest > widestName {
			p.listing(l)
			continue
		}
		name := p.clean(l.Caption)
		p.code(name+":"+strings.Repeat(" ", widest-width(name)+1), l.Code)
	}
}

// code wraps only for mail. A terminal does that itself, and keeps a line whole to be copied.
func (p *page) code(prefix, code string) {
	for line := range strings.SplitSeq(strings.ReplaceAll(code, "\t", codeIndent), "\n") {
		if p.mail {
			p.wrapCode(prefix, line)
		} else {
			p.lines = append(p.lines, strings.TrimRight(prefix+p.clean(line), " "))
		}
		prefix = strings.Repeat(" ", width(prefix))
	}
}

// wrapCode keeps a line's indentation, and keeps the rest of a SQL comment a comment.
func (p *page) wrapCode(prefix, line string) {
	const comment = "--"
	rest := p.clean(strings.TrimLeft(line, " "))
	prefix += line[:min(len(line)-len(strings.TrimLeft(line, " ")), deepestIndent)]
	for marker := ""; ; prefix = strings.Repeat(" ", width(prefix)) {
		piece := wrap(rest, p.width-width(prefix+marker))[0]
		p.lines = append(p.lines, strings.TrimRight(prefix+marker+piece, " "))
		if rest = strings.TrimLeft(rest[len(piece):], " "); rest == "" {
			return
		}
		if strings.Contains(piece, comment) {
			marker = comment + " "
		}
	}
}
