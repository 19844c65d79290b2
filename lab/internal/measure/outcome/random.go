package outcome

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"splab/lab/internal/server/wire"
)

// Both sides get the same values from random(). If each draws the same few, as for a key and an amount, they
// are taken to use them alike, and a difference is real. Otherwise one may have drawn its values for other
// rows, and what comes of them must be seen to vary.

// manyDraws stands for any number of calls of random() from that on.
const manyDraws = 9

// Draws are the first values that random() gives after a seed.
type Draws []string

// Seed has random() begin one of the streams of a seed.
func Seed(ctx context.Context, conn *wire.Conn, seed int64, stream int) (Draws, error) {
	value := rand.New(rand.NewPCG(uint64(seed), uint64(stream))).Float64()
	setSeed := fmt.Sprintf("select pg_catalog.setseed(%g)", value)
	rows, err := conn.Ask(ctx,
		fmt.Sprintf("%s; %s from pg_catalog.generate_series(1, %d)", setSeed, draw, manyDraws))
	if err == nil {
		_, err = conn.Ask(ctx, setSeed)
	}
	return slices.Concat(rows...), err
}

const draw = "select pg_catalog.float8send(pg_catalog.random())::text"

// Count gives the number of calls of random() since Seed, up to manyDraws.
func (d Draws) Count(ctx context.Context, conn *wire.Conn) (int, error) {
	rows, err := conn.Ask(ctx, draw)
	if err != nil {
		return 0, err
	}
	if count := slices.Index(d, rows[0][0]); count >= 0 {
		return count, nil
	}
	return manyDraws, nil
}

// mayDrawOtherwise reports whether random() could explain a difference between two outcomes.
func mayDrawOtherwise(base, new *Outcome) bool {
	return base.Draws == manyDraws || base.Draws > 0 && base.Draws != new.Draws
}
