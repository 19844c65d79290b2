package build

import (
	"slices"
	"strings"

	"splab/lab/internal/record"
)

// This file rewrites the arguments that name a branch or a tag, so that they name the same code tomorrow.

// pinnedDigits of a hash are unique in a repository far larger than PostgreSQL's, and fit a line of mail.
const pinnedDigits = 12

func atCommit(commit string) string { return "@" + commit[:min(len(commit), pinnedDigits)] }

// PinnedArgument is Argument with the commit that a source build began from. A modified working tree has no
// commit that could stand for it.
func (b *Build) PinnedArgument() string {
	if b.Kind != record.Source || b.Commit == "" || b.Modified {
		return b.Argument()
	}
	end := longestPath(b.Target, "@+", true)
	if end < 0 {
		return b.Argument()
	}
	pinned := b.Spec
	pinned.Text = string(record.Source) + ":" + b.Target[:end] + atCommit(b.Commit)
	if _, patches, isPatched := strings.Cut(b.Target[end:], "+"); isPatched {
		pinned.Text += "+" + patches
	}
	return pinned.Argument()
}

// PinnedArguments gives the arguments of --extension that made those revisions, each with its commit in place
// of its @REV. A working tree stays as it is, since its build may need files that no commit has.
func PinnedArguments(arguments []string, revisions []Revision) []string {
	commits := map[string]string{}
	for _, revision := range revisions {
		for _, e := range revision.Extensions {
			if e.Given != nil {
				commits[e.Given.Spec] = e.Given.Commit
			}
		}
	}
	pinned := slices.Clone(arguments)
	for i, argument := range arguments {
		if spec, err := parseExtension(argument); err == nil && spec.rev != "" && commits[spec.text] != "" {
			pinned[i] = strings.TrimSuffix(argument, "@"+spec.rev) + atCommit(commits[spec.text])
		}
	}
	return pinned
}
