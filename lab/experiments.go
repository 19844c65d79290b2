package lab

import (
	_ "embed" // for the template
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"splab/lab/experiments"
	"splab/lab/internal/fault"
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
		e := Experiment{Name: name, Title: usual.Title, Variants: usual.Variants(), Optional: usual.Optional}
		for _, param := range usual.Params {
			e.Params = append(e.Params, param+"="+usual.Cases[0].Params[param])
		}
		all = append(all, e)
	}
	return all, nil
}

//go:embed template.toml
var template []byte

// NewExperiment writes a commented experiment to NAME.toml, and returns that path.
func NewExperiment(name string) (string, error) {
	path := name
	if !strings.EqualFold(filepath.Ext(name), ".toml") {
		path += ".toml"
	}
	if strings.TrimSuffix(filepath.Base(path), ".toml") == "" {
		return "", fault.Inputf("give the experiment a name, as in: splab new my-question")
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return "", fault.Inputf("%s exists, and splab overwrites nothing; choose another name", path)
	} else if err != nil {
		return "", fault.Input(err)
	}
	_, err = file.Write(template)
	return path, errors.Join(err, file.Close())
}
