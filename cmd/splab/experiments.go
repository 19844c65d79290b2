package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"

	"splab/lab"
)

func listCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the built-in experiments",
		Example: "  splab list",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			all, err := lab.Experiments()
			if err != nil {
				return err
			}
			var text strings.Builder
			for _, e := range all {
				fmt.Fprintf(&text, "%-13s %s\n", e.Name, e.Title)
				listLine(&text, "variants", e.Variants)
				listLine(&text, "optional", e.Optional)
				listLine(&text, "params", e.Params)
				listLine(&text, "covers", e.Covers)
				text.WriteString("\n")
			}
			_, err = fmt.Fprintln(os.Stdout, text.String()+"Run one with: splab compare NAME")
			return err
		},
	}
}

// listLine writes a labelled list, and shortens any long item.
func listLine(text *strings.Builder, label string, items []string) {
	const (
		indent      = 24
		width       = 100
		longestItem = 40
	)
	if len(items) == 0 {
		return
	}
	var shown []string
	for _, item := range items {
		if runes := []rune(strings.Join(strings.Fields(item), " ")); len(runes) > longestItem {
			item = string(runes[:longestItem-len("...")]) + "..."
		}
		shown = append(shown, item)
	}
	lines := wordwrap.WrapString(strings.Join(shown, " "), width-indent)
	fmt.Fprintf(text, "%14s%-10s%s\n",
		"", label+":", strings.ReplaceAll(lines, "\n", "\n"+strings.Repeat(" ", indent)))
}

// describeExperiment is the help of a built-in one, and reports whether there is one of that name.
func describeExperiment(w io.Writer, name string) bool {
	const width = 100
	all, _ := lab.Experiments()
	i := slices.IndexFunc(all, func(e lab.Experiment) bool { return e.Name == name })
	if i < 0 {
		return false
	}
	e := all[i]
	paragraphs := []string{e.Title, e.Notes}
	var variants strings.Builder
	for k, variant := range e.Variants {
		fmt.Fprintf(&variants, "\n  %-18s%s", variant, e.Descriptions[k])
	}
	paragraphs = append(paragraphs, "Variants:"+variants.String())
	if e.Params != nil {
		paragraphs = append(paragraphs, "Parameters, for --set: "+strings.Join(e.Params, " "))
	}
	if e.Covers != nil {
		paragraphs = append(paragraphs,
			"It covers these categories of cost: "+strings.Join(e.Covers, ", ")+".",
			"It has little or nothing of: "+strings.Join(e.Leaves, ", ")+".")
	}
	paragraphs = append(paragraphs, "For the flags, see: splab compare --help")
	_, _ = fmt.Fprintln(w, wordwrap.WrapString(strings.Join(paragraphs, "\n\n"), width))
	return true
}

func newCommand() *cobra.Command {
	var withExtension bool
	cmd := &cobra.Command{
		Use:   "new NAME",
		Short: "Write a commented experiment, or an extension, to start from",
		Example: `  splab new my-question
  splab compare my-question.toml
  splab new words --extension
  splab compare words/words.toml --extension words`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if withExtension {
				return newExtension(args[0])
			}
			path, err := lab.NewExperiment(args[0])
			if err == nil {
				_, err = fmt.Fprintf(os.Stdout, "Wrote %s. Run it with: splab compare %[1]s\n", path)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&withExtension, "extension", false,
		"write a directory with a small C extension and its experiment")
	return cmd
}

func newExtension(dir string) error {
	path, err := lab.NewExtension(dir)
	if err == nil {
		_, err = fmt.Fprintf(os.Stdout, "Wrote an extension and its experiment in %s. "+
			"Run it with: splab compare %s --extension %[1]s\n", dir, path)
	}
	return err
}

func completeExperiments(
	_ *cobra.Command, args []string, prefix string,
) ([]string, cobra.ShellCompDirective) {
	var names []string
	all, _ := lab.Experiments()
	for _, e := range all {
		if !slices.Contains(args, e.Name) && strings.HasPrefix(e.Name, prefix) {
			names = append(names, e.Name+"\t"+e.Title)
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}

func completeVariants(_ *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	var names []string
	all, _ := lab.Experiments()
	earlier := prefix[:strings.LastIndex(prefix, ",")+1]
	for _, e := range all {
		if e.Name == append(args, "norm")[0] {
			for _, name := range slices.Concat(e.Variants, e.Optional) {
				names = append(names, earlier+name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
