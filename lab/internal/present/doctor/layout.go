package doctor

import "splab/lab/internal/present/doc"

// marks give each state its word and its tone.
var marks = map[State]doc.Cell{
	Works:   {Text: "ok", Tone: doc.Better},
	Untried: {Text: "?", Tone: doc.Quiet},
	Gap:     {Text: "gap", Tone: doc.Caution},
	Broken:  {Text: "no", Tone: doc.Worse},
}

func (s Section) doc() doc.Doc {
	var list doc.Checklist
	for _, check := range s.Checks {
		item := doc.Check{
			Mark: marks[check.State], Name: check.Name, Detail: check.Detail, Verb: "fix", Command: check.Fix,
		}
		if check.State == Untried {
			item.Verb = "try"
		}
		list = append(list, item)
	}
	return doc.Doc{Sections: []doc.Section{{Title: s.Title, Blocks: []doc.Block{list}}}}
}
