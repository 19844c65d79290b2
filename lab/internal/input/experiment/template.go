package experiment

import (
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"splab/lab/internal/fault"
)

//go:embed template.toml
var template []byte

// WriteTemplate writes a commented experiment to NAME.toml, and returns that path.
func WriteTemplate(name string) (string, error) {
	path := name
	if !strings.EqualFold(filepath.Ext(name), ".toml") {
		path += ".toml"
	}
	if strings.TrimSuffix(filepath.Base(path), ".toml") == "" {
		return "", fault.Inputf("give the experiment a name, as in: splab new my-question")
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if err != nil {
		return "", refuseToOverwrite(path, err)
	}
	_, err = file.Write(template)
	return path, errors.Join(err, file.Close())
}

// refuseToOverwrite words the failure to make something new.
func refuseToOverwrite(path string, err error) error {
	if errors.Is(err, fs.ErrExist) {
		return fault.Inputf("%s exists, and splab overwrites nothing; choose another name", path)
	}
	return fault.Input(err)
}
