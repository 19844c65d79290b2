package build

import (
	"bytes"
	"regexp"
	"slices"
)

// No line of a hunk begins with a letter, so these patterns need not follow the hunks.
var (
	// commitStart begins each commit in the output of git format-patch and of git log.
	commitStart = regexp.MustCompile(`(?m)^(?:From|commit) `)
	// fileDiffStart is the head of one file's diff, up to the first line of its first hunk.
	fileDiffStart = regexp.MustCompile(`(?m)^diff --git .*\n` +
		`(?:(?:old|new|deleted|copy|rename|similarity|dissimilarity|index) .*\n)*(?:` + firstHunk + `)?|^` +
		firstHunk)
	removesFile = regexp.MustCompile(`(?m)^(?:rename from |deleted file |@@ \S+ \+0,0 @@)`)
	copiesFile  = regexp.MustCompile(`(?m)^copy from .*\n.*\n(?:index (\w+)\.\.)?`)
	base64Mail  = regexp.MustCompile(`(?mi)^Content-Transfer-Encoding: *base64`)
)

const firstHunk = `--- .*\n\+\+\+ .*\n@@ .*\n`

// splitSeries cuts a patch file into the parts that git apply must be given one after another.
//
// One git apply takes its input for a single commit: it renames and copies the files as they were
// before all the edits, and it writes an edited file even if a later diff deletes that file.
// git mailsplit would separate only mails, and not a log or diffs that were joined with cat.
func splitSeries(series []byte) (parts [][]byte) {
	for _, commit := range cutBefore(series, commitStart) {
		// A cover letter is left out. A mail whose diff git cannot read is kept, for git to refuse.
		if fileDiffStart.Match(commit) {
			parts = append(parts, splitDiffs(commit)...)
		} else if contextDiff.Match(commit) || base64Mail.Match(commit) {
			parts = append(parts, commit)
		}
	}
	return parts
}

// splitDiffs takes diffs that may be of one commit or of several, with nothing to mark where
// one ends. In either case each file's diff can be applied by itself, except that a copy must precede
// the edits of its own commit. So a copy goes after the diff that makes the content which its
// index line names, or else first. Only a copy, a rename or a deletion needs a new git apply.
func splitDiffs(text []byte) (parts [][]byte) {
	type fileDiff struct{ head, whole []byte }
	var diffs []fileDiff
	pieces := cutBefore(text, fileDiffStart)
	for _, piece := range pieces[1:] {
		diff := fileDiff{head: fileDiffStart.Find(piece), whole: piece}
		place := len(diffs)
		if copied := copiesFile.FindSubmatch(diff.head); copied != nil {
			place = 1 + slices.IndexFunc(diffs, func(earlier fileDiff) bool {
				return copied[1] != nil && bytes.Contains(earlier.head, []byte(".."+string(copied[1])))
			})
		}
		diffs = slices.Insert(diffs, place, diff)
	}
	for i, diff := range diffs {
		if i == 0 || removesFile.Match(diff.head) || copiesFile.Match(diff.head) {
			parts = append(parts, nil)
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], diff.whole...)
	}
	return parts
}

// cutBefore cuts text before each match of start. The first piece is what precedes the first match.
func cutBefore(text []byte, start *regexp.Regexp) (pieces [][]byte) {
	from := 0
	for _, match := range start.FindAllIndex(text, -1) {
		pieces = append(pieces, text[from:match[0]])
		from = match[0]
	}
	return append(pieces, text[from:])
}
