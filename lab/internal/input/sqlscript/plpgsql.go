package sqlscript

import "slices"

// PLpgSQLLines gives, by line number, the statements that begin on each line of a function's source.
// They are whole, on one line and without comments. Of a statement that holds others, such as
// an IF or a loop, only the heading belongs to its line.
func PLpgSQLLines(source string) map[int]string {
	begun := map[int][]token{}
	for tokens := tokensOf(source); len(tokens) > 0; {
		n := statementLength(tokens)
		begun[tokens[0].line] = append(begun[tokens[0].line], tokens[:n]...)
		tokens = tokens[n:]
	}
	lines := map[int]string{}
	for number, tokens := range begun {
		lines[number] = oneLine(tokens)
	}
	return lines
}

// statementLength counts the tokens of the statement or the heading that tokens begin with. It finds
// their end as PL/pgSQL's grammar does: by the first closing word outside parentheses.
func statementLength(tokens []token) int {
	through := func(closer string) int { return min(outsideParentheses(tokens, closer)+1, len(tokens)) }
	switch first := tokens[0]; {
	case first.is("declare", "begin", "exception", "else", "loop"):
		return 1
	case first.is("#"): // an option, such as #variable_conflict use_column
		return min(3, len(tokens))
	case first.is("<"): // a <<label>>
		return min(through(">")+1, len(tokens))
	case first.is("if", "elsif", "elseif", "when"):
		return through("then")
	case first.is("while", "for", "foreach"):
		return through("loop")
	case first.is("case"):
		return outsideParentheses(tokens, "when")
	}
	return through(";")
}

// outsideParentheses is the index of the first such token, or len(tokens).
func outsideParentheses(tokens []token, text string) int {
	depth := 0
	at := slices.IndexFunc(tokens, func(t token) bool {
		switch t.text {
		case "(", "[":
			depth++
		case ")", "]":
			depth--
		}
		return depth <= 0 && t.is(text)
	})
	if at < 0 {
		return len(tokens)
	}
	return at
}
