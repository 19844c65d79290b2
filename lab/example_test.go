package lab_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"splab/lab"
)

func ExampleCompare() {
	run, err := lab.Compare(context.Background(), lab.Options{
		Experiment: []string{"norm"},
		Servers:    []string{"local"},
		Variants:   []string{"sql", "spi"},
		Time:       5 * time.Second,
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := run.Write(os.Stdout, "text", false); err != nil {
		log.Fatal(err)
	}
}

func ExampleOpen() {
	run, err := lab.Open("../testdata/format-1")
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range run.Results() {
		if result.Baseline != "" {
			fmt.Printf("%s is %s than %s\n", result.Name, result.Verdict, result.Baseline)
		}
	}
	// Output:
	// spi is slower than sql
	// core is faster than sql
}
