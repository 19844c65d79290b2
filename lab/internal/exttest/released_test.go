package exttest

import (
	"slices"
	"testing"

	"splab/internal/released"
	"splab/lab/internal/labtest"
)

func TestReleasedFunctions(t *testing.T) {
	srv := labtest.Server(t, "local")
	rows, err := labtest.Connect(t, srv, labtest.Database(t, srv)).Rows(t.Context(), `
		select format('%s(%s) %s', proname, pg_get_function_arguments(oid), pg_get_function_result(oid))
		from pg_proc where pronamespace = 'public'::regnamespace`)
	must(t, err)
	released.Check(t, "sql", slices.Concat(rows...))
}
