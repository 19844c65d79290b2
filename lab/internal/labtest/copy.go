package labtest

import (
	"context"
	"strings"
	"testing"
	"time"

	"splab/lab/internal/server/wire"

	"github.com/jackc/pgx/v5/pgproto3"
)

// CheckNoisyCopy plays a COPY whose data and notices each overfill a socket, and
// one that fails early. The socket and the relay must both get through them.
func CheckNoisyCopy(t *testing.T, conn *wire.Conn) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err := conn.Exec(ctx, `create temp table noisy (x text check (x <> 'bad'));
		create function pg_temp.tell() returns trigger language plpgsql
			as $$ begin raise notice '%', new.x; return new; end $$;
		create trigger tell before insert on noisy for each row execute function pg_temp.tell()`)
	if err != nil {
		t.Fatal(err)
	}
	for _, first := range []string{"good", "bad"} {
		// The backend reads a message whole, so it takes many to leave some unsent.
		messages := []pgproto3.FrontendMessage{
			&pgproto3.Query{String: "copy noisy from stdin"}, &pgproto3.CopyData{Data: []byte(first + "\n")},
		}
		for range 5000 {
			messages = append(messages, &pgproto3.CopyData{Data: []byte(strings.Repeat("x", 999) + "\n")})
		}
		request, err := wire.Encode(append(messages, &pgproto3.CopyDone{})...)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := conn.Play(ctx, []wire.Request{request}); (err != nil) != (first == "bad") {
			t.Fatalf("with a %s first row: %.200v", first, err)
		}
		if got, err := conn.Value(ctx, "select count(*) from noisy"); got != "5001" {
			t.Fatalf("after a %s first row there are %s, %v", first, got, err)
		}
	}
}
