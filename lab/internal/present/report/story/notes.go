package story

import (
	"regexp"
	"slices"
	"strings"

	"splab/lab/internal/present/doc"
)

var nameLike = regexp.MustCompile(`[\pL\pN_-]+`)

// notes gives the experiment's notes whole, and then says which of the variants in them did not run.
func (r *run) notes() []doc.Block {
	var blocks []doc.Block
	for paragraph := range strings.SplitSeq(strings.ReplaceAll(r.Notes, "\r", ""), "\n\n") {
		if oneLine := strings.Join(strings.Fields(paragraph), " "); oneLine != "" {
			blocks = append(blocks, doc.Paragraph(oneLine))
		}
	}
	mentioned := nameLike.FindAllString(r.Notes, -1)
	absent := slices.DeleteFunc(r.absentVariants(), func(name string) bool {
		return !slices.Contains(mentioned, name)
	})
	if len(absent) > 0 {
		blocks = append(blocks, doc.Note("This run has no result for "+and(absent)+"."))
	}
	return blocks
}

// absentVariants names the variants of the experiment that ran on no server.
func (r *run) absentVariants() []string {
	absent := slices.Clone(r.NotChosen)
	for _, s := range r.Skipped {
		absent = appendNew(absent, s.Variant)
	}
	for _, res := range r.Results {
		absent = slices.DeleteFunc(absent, func(name string) bool { return name == res.Variant })
	}
	return absent
}
