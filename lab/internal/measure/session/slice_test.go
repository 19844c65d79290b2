package session

import (
	"errors"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"splab/lab/internal/measure/recipe"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/server/wire"
)

func TestASlicedSampleWhoseJobMayHaveChangedIsAMisfit(t *testing.T) {
	const alone = time.Second
	reported := func(severity, code string) error {
		return &wire.SQLError{PgError: &pgconn.PgError{SeverityUnlocalized: severity, Code: code}}
	}
	for name, c := range map[string]struct {
		took            time.Duration
		err             error
		waited, isUnfit bool
	}{
		"it takes as long as alone": {took: alone},
		"the machine slows":         {took: 2 * alone},
		"it waits":                  {took: alone, waited: true, isUnfit: true},
		"it ends by the clock":      {took: alone / 2, isUnfit: true},
		"it outlasts --timeout":     {err: wire.ErrTimeout, isUnfit: true},
		"its SQL raises an error":   {err: reported("ERROR", "P0001"), isUnfit: true},
		"its server goes down":      {err: reported("FATAL", "57P01")},
	} {
		client := &ownClient{result: &result{facts: recipe.Facts{Execution: alone}}}
		connection := ownConnection{
			ownRunner: ownRunner{ownClient: client},
			backend:   &backend{last: burstTimes{onlyComputed: !c.waited}},
		}
		connection.sliceable = alone
		err := connection.checkSliced(c.took, c.err)
		if _, isUnfit := errors.AsType[*timing.Misfit](err); isUnfit != c.isUnfit ||
			!isUnfit && !errors.Is(err, c.err) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
