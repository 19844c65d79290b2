package lab

import (
	"splab/lab/experiments"
	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/input/experiment"
)

// Experiment describes an experiment.
type Experiment struct {
	Name, Title string
	// Variants run by default, and Optional only when they are asked for.
	Variants, Optional []string
	Params             []string // each as PARAM=DEFAULT
	Notes              string
	// Descriptions has a line for each of Variants.
	Descriptions []string
	// Covers are the categories of cost that it is known to exercise, and Leaves the others.
	// Both are empty if it makes no such claim.
	Covers, Leaves []string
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
			Notes: usual.Notes,
		}
		var covered []string
		for _, variant := range usual.Variants {
			e.Descriptions = append(e.Descriptions, variant.Description)
			covered = append(covered, variant.Covers...)
		}
		if covered != nil {
			e.Covers, e.Leaves = attribute.PartCategories(covered)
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
