package plain

import (
	"strings"

	"splab/lab/internal/present/doc"
)

// Inline writes prose as one line of Markdown.
func Inline(prose doc.Prose) string {
	var line strings.Builder
	for i := 0; i < len(prose); {
		// Neighbours of one emphasis share their marks, which would otherwise run together.
		first := prose[i]
		var text string
		for ; i < len(prose) && prose[i].Strong == first.Strong && prose[i].Emphasis == first.Emphasis; i++ {
			text += inlineSpan(prose[i])
		}
		var marks string
		if first.Strong {
			marks += "**"
		}
		if first.Emphasis {
			marks += "*"
		}
		line.WriteString(enclose(text, marks))
	}
	return line.String()
}

// enclose puts marks around text, but inside any spaces, where Markdown wants them.
func enclose(text, marks string) string {
	core := strings.TrimSpace(text)
	if core == "" {
		return text
	}
	return strings.Replace(text, core, marks+core+marks, 1)
}

// linkEscapes keeps a destination from ending before its time.
var linkEscapes = strings.NewReplacer("<", "%3C", ">", "%3E", " ", "%20", "(", "%28", ")", "%29", `\`, "%5C")

func inlineSpan(span doc.Span) string {
	text := escapeMarkup(printable(span.Text))
	if span.Code {
		marks := backticksAround(span.Text, 1)
		text = printable(span.Text)
		if len(marks) > 1 {
			text = " " + text + " "
		}
		text = marks + text + marks
	}
	if span.Link != "" {
		text = "[" + text + "](" + linkEscapes.Replace(printable(span.Link)) + ")"
	}
	return text
}

// markdownNested writes blocks behind one prefix for the first line and another for the rest.
func markdownNested(blocks []doc.Block, first, rest string) (string, error) {
	parts, err := markdownBlocks(blocks)
	var lines []string
	for line := range strings.SplitSeq(strings.Join(parts, "\n\n"), "\n") {
		lines = append(lines, strings.TrimRight(first+line, " "))
		first = rest
	}
	return strings.Join(lines, "\n"), err
}

func markdownItems(list doc.Items) (string, error) {
	var items []string
	for i, blocks := range list.Items {
		marker := markerOf(list, i)
		item, err := markdownNested(blocks, marker, strings.Repeat(" ", len(marker)))
		if err != nil {
			return "", err
		}
		items = append(items, item)
	}
	return strings.Join(items, "\n"), nil
}
