package story

import (
	"regexp"
	"slices"
	"strings"

	"splab/lab/internal/present/doc"
)

var (
	sentenceEnd = regexp.MustCompile(`[.?!] `)
	nameLike    = regexp.MustCompile(`[\pL\pN_-]+`)
)

// notes are the experiment's own, less the sentences about variants that did not run.
func (r *run) notes() []doc.Block {
	absent := slices.Clone(r.NotChosen)
	for _, s := range r.Skipped {
		absent = append(absent, s.Variant)
	}
	for _, res := range r.Results { // as one server may have run what another skipped
		absent = slices.DeleteFunc(absent, func(name string) bool { return name == res.Variant })
	}
	namesAbsent := func(sentence string) bool {
		return slices.ContainsFunc(nameLike.FindAllString(sentence, -1), func(word string) bool {
			return slices.Contains(absent, word)
		})
	}
	var blocks []doc.Block
	for paragraph := range strings.SplitSeq(strings.ReplaceAll(r.Notes, "\r", ""), "\n\n") {
		oneLine := strings.Join(strings.Fields(paragraph), " ")
		sentences := strings.Split(sentenceEnd.ReplaceAllString(oneLine, "$0\n"), "\n")
		if kept := strings.Join(slices.DeleteFunc(sentences, namesAbsent), ""); kept != "" {
			blocks = append(blocks, doc.Paragraph(strings.TrimSpace(kept)))
		}
	}
	return blocks
}
