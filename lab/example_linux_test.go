package lab_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"splab/lab"
)

// Time SPI against plain SQL on the installed server, and ask where SPI's time goes.
func ExampleCompare() {
	dir, err := os.MkdirTemp("", "example-")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	run, err := lab.Compare(context.Background(), lab.Options{
		Experiment: []string{"norm"},
		Servers:    []string{"local"},
		Variants:   []string{"sql", "spi"},
		Set:        []string{"rows=20000"},
		Time:       2 * time.Second,
		Counts:     true,
		Out:        filepath.Join(dir, "run"),
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	spi := run.Results()[1]
	fmt.Println(spi.Name, "is", spi.Verdict, "than", spi.Baseline)
	fmt.Println("executor runs:", spi.Counts()["executor_runs"])
	fmt.Println("some of its time is allocation:", slices.ContainsFunc(spi.Costs(), func(c lab.Cost) bool {
		return c.Category == "allocset" && c.NsPerUnit.Value > 0
	}))
	for _, d := range spi.Diagnostics() {
		log.Printf("warning (%s): %s", d.Code, d.Text)
	}
	// Output:
	// spi is slower than sql
	// executor runs: 20002
	// some of its time is allocation: true
}
