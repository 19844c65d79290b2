package options

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
)

// Flag ties a field of Options to the command line.
type Flag struct {
	Name, Usage string
	// Value points to the field. A slice of strings is a flag that may be repeated.
	Value any
	// Words are the only values that a string may have, the default first. An empty field stands for that.
	Words []string
	// OverridesFile is set if even the default word, when it is given, wins over the experiment's own choice.
	OverridesFile bool
	// Incidental is set if the flag is no part of what is measured.
	Incidental bool
}

// List is a flag whose items are joined by commas.
type List []string

// Percent is a flag such as 2%, kept as a fraction.
type Percent float64

// Type names the value in the help.
func (p *Percent) Type() string { return "PERCENT" }

func (p *Percent) String() string {
	if *p == 0 {
		return "0"
	}
	return strconv.FormatFloat(100*float64(*p), 'g', 6, 64) + "%"
}

// Set reads the value from a command line.
func (p *Percent) Set(text string) error {
	// Without the sign, 0.02 could mean either 2% or a fiftieth of one.
	number, signed := strings.CutSuffix(text, "%")
	value, err := strconv.ParseFloat(number, 64)
	if err != nil || value < 0 || math.IsNaN(value) || math.IsInf(value, 0) || !signed && value != 0 {
		return errors.New("write a percentage with its sign, such as 2%")
	}
	*p = Percent(value / 100)
	return nil
}

// Arguments are the flags that measure the same again.
func (o Options) Arguments() (arguments []string) {
	for _, flag := range o.Flags() {
		field := reflect.ValueOf(flag.Value).Elem()
		if flag.Incidental || field.IsZero() || field.Kind() == reflect.Slice && field.Len() == 0 {
			continue
		}
		name := "--" + flag.Name
		switch value := flag.Value.(type) {
		case *bool:
			arguments = append(arguments, name)
		case *[]string:
			for _, item := range *value {
				arguments = append(arguments, name, item)
			}
		case *List:
			arguments = append(arguments, name, strings.Join(*value, ","))
		case *[]int:
			arguments = append(arguments, name,
				strings.ReplaceAll(strings.Trim(fmt.Sprint(*value), "[]"), " ", ","))
		case *float64:
			arguments = append(arguments, name, strconv.FormatFloat(*value, 'f', -1, 64))
		case *Percent:
			arguments = append(arguments, name, value.String())
		default:
			if text := fmt.Sprint(field); flag.Words == nil || flag.OverridesFile || text != flag.Words[0] {
				arguments = append(arguments, name, text)
			}
		}
	}
	return arguments
}
