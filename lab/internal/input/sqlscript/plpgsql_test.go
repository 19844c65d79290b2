package sqlscript

import (
	"maps"
	"strings"
	"testing"
)

const everyStatement = ` #variable_conflict use_column
<<outer>>
DECLARE n int := 1; BEGIN
  EXECUTE (  -- it's; a comment
    'select 1; ' || $q$ then
    loop $q$ /* and ; another */
  ) INTO n;

  if (case when n > 0 then true end)
     and n < 2 then n := 3;
  elsif E'\' then' = "then" then
    <<each>> for n in select 1
                      from t loop
      exit;
    end loop;
  else null; end if;
  case n
    when 1, 2 then
      update t
         set a = case when b then 1 end;
  end case;
exception
  when others then raise;
end`

func TestPLpgSQLLinesAreWholeStatements(t *testing.T) {
	want := map[int]string{
		1:  "#variable_conflict use_column",
		2:  "<<outer>>",
		3:  "DECLARE n int := 1; BEGIN",
		4:  "EXECUTE ( 'select 1; ' || $q$ then loop $q$ ) INTO n;",
		9:  "if (case when n > 0 then true end) and n < 2 then",
		10: "n := 3;",
		11: `elsif E'\' then' = "then" then`,
		12: "<<each>> for n in select 1 from t loop",
		14: "exit;",
		15: "end loop;",
		16: "else null; end if;",
		17: "case n",
		18: "when 1, 2 then",
		19: "update t set a = case when b then 1 end;",
		21: "end case;",
		22: "exception",
		23: "when others then raise;",
		24: "end",
	}
	for _, source := range []string{everyStatement, strings.ReplaceAll(everyStatement, "\n", "\r\n")} {
		if got := PLpgSQLLines(source); !maps.Equal(got, want) {
			t.Errorf("got %#v", got)
		}
	}
}

func FuzzPLpgSQLLines(f *testing.F) {
	f.Add(everyStatement)
	for _, seed := range []string{"case", "case when", "< '", "#", "/*+ a\n*/ $a$", "\xff\u00a0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		for number, text := range PLpgSQLLines(source) {
			if number < 1 || number > strings.Count(source, "\n")+1 || strings.Contains(text, "\n") {
				t.Errorf("line %d is %q", number, text)
			}
		}
	})
}
