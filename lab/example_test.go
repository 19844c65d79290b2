package lab_test

import (
	"fmt"
	"log"

	"splab/lab"
)

func ExampleOpen() {
	run, err := lab.Open("../testdata/format-1")
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range run.Results() {
		if result.Baseline != "" {
			largest := result.Costs()[0]
			fmt.Printf("%s is %s than %s, and spends most in %s\n",
				result.Name, result.Verdict, result.Baseline, largest.Category)
		}
	}
	// Output:
	// spi is slower than sql, and spends most in tuple
	// core is faster than sql, and spends most in scan
}
