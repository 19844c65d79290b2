package lab

import (
	"splab/lab/experiments"
	"splab/lab/internal/input/experiment"
)

// Experiment describes an experiment.
type Experiment struct {
	Name, Title string
	// Variants run by default, and Optional only when they are asked for.
	Variants, Optional []string
	Params             []string // each as PARAM=DEFAULT
}

// Experiments describes the built-in experiments.
func Experiments() ([]Experiment, error) {
	var all []Experiment
	for _, name := range experiment.Names(experiments.Files) {
		usual, err := experiment.Load(experiments.Files, []string{name}, experiment.Choices{})
		if err != nil {
			return nil, err
		}
		e := Experiment{
			Name: name, Title: usual.Title, Variants: usual.VariantNames(), Optional: usual.Optional,
		}
		for _, param := range usual.Params {
			e.Params = append(e.Params, param+"="+usual.Variants[0].Params[param])
		}
		all = append(all, e)
	}
	return all, nil
}

// NewExperiment writes a commented experiment to NAME.toml, and returns that path.
func NewExperiment(name string) (string, error) { return experiment.WriteTemplate(name) }

// NewExtension writes a small PGXS extension into a new directory, and returns the path of an
// experiment on it there.
func NewExtension(dir string) (string, error) { return experiment.WriteExtension(dir) }
