package driver

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
)

// Search is lab.Search, which explains it.
type Search struct {
	Range     string
	Source    string
	Threshold float64
}

// commits is the history that is searched, and the range within it.
type commits struct {
	build.History
	good, bad, base record.Commit
	// extension is the index of the --extension that has them, or negative for a source tree.
	extension int
	// extensions is a digest of all that go into the bad end.
	extensions string
	// server is a digest of the source build that an extension's commits run on, if there is one.
	server string
}

func findCommits(ctx context.Context, search Search, opts Options) (c commits, err error) {
	from, to, isRange := strings.Cut(search.Range, "..")
	if !isRange || from == "" || strings.HasPrefix(to, ".") {
		return c, fault.Inputf("%q is no range; give the older and the newer commit first, "+
			"as in REL_17_0..master or HEAD~20..HEAD", search.Range)
	}
	if search.Threshold < 0 || math.IsNaN(search.Threshold) {
		return c, fault.Inputf("--threshold must be a positive number")
	}
	if err := c.findHistory(ctx, search.Source, opts); err != nil {
		return c, err
	}
	if c.good, err = c.Commit(ctx, from); err != nil {
		return c, err
	}
	if c.bad, err = c.Commit(ctx, cmp.Or(to, "HEAD")); err != nil {
		return c, err
	}
	c.base, err = c.MergeBase(ctx, c.good, c.bad)
	switch {
	case err != nil:
		return c, err
	case c.good == c.bad:
		return c, fault.Inputf("both ends of %s are the commit %s", search.Range, c.good.Short())
	case c.base == c.bad:
		return c, fault.Inputf("%s is newer than %s; put the older first, even to find what made "+
			"something faster: %[2]s..%[1]s", from, cmp.Or(to, "HEAD"))
	}
	revisions, err := build.PinExtensions(ctx, c.between(opts, side{"bad", c.bad}).Extensions)
	if err != nil {
		return c, err
	}
	if len(revisions) > 1 {
		return c, fault.Inputf("the range says what to compare, so give each --extension once")
	}
	c.extensions = revisions[0].Digest()
	specs, err := build.ParseAll(opts.Servers)
	if err != nil {
		return c, err
	}
	servers, err := build.Pin(ctx, specs, opts.news().Stage)
	for _, server := range servers {
		c.server += server.SourceKey()
	}
	return c, err
}

// findHistory takes the source tree's, or else that of the one extension that names no revision.
// source may also say which extension that is.
func (c *commits) findHistory(ctx context.Context, source string, opts Options) (err error) {
	c.extension = -1
	for i, argument := range opts.Extensions {
		history, pinned, err := build.ExtensionHistory(argument)
		switch {
		case err != nil:
			return fault.Inputf("--extension %s: %w", argument, err)
		case pinned, source != "" && !sameFile(source, history.Dir):
			continue
		case c.extension >= 0:
			return fault.Inputf("only one extension's commits can be searched; name it with --source")
		}
		c.History = history
		c.extension = i
	}
	switch {
	case c.extension >= 0 && len(opts.Servers) > 1:
		return fault.Inputf("an extension's commits are searched on one server; give one --pg")
	case c.extension >= 0:
		return nil
	case source == "":
		return fault.Inputf("say whose commits to search: --source DIR for a clone of PostgreSQL, " +
			"or --extension DIR, without a revision, for an extension")
	case len(opts.Servers) > 0:
		return fault.Inputf("the commits of --source are the servers, so leave out --pg; " +
			"to search an extension's commits, give it with --extension")
	}
	c.History, err = build.SourceHistory(ctx, source)
	return err
}

// side is a commit, and the name of its build.
type side struct {
	name   string
	commit record.Commit
}

// between gives the options that compare those commits.
func (c commits) between(opts Options, sides ...side) Options {
	var arguments []string
	for _, s := range sides {
		if c.extension < 0 {
			arguments = append(arguments, s.name+"=src:"+c.Dir+"@"+s.commit.Short())
		} else {
			arguments = append(arguments, s.name+"="+c.Dir+"@"+s.commit.Short())
		}
	}
	if c.extension < 0 {
		opts.Servers = arguments
	} else {
		given := slices.Clone(opts.Extensions)
		opts.Extensions = slices.Replace(given, c.extension, c.extension+1, arguments...)
	}
	return opts
}
