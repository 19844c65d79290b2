package experiment

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"splab/extension"
	"splab/lab/internal/fault"
)

// extensionName is short enough for an SQL identifier.
var extensionName = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`)

// WriteExtension writes a small extension into the new directory dir, and returns the path of
// the experiment that is there with it.
func WriteExtension(dir string) (string, error) {
	name := strings.ReplaceAll(strings.ToLower(filepath.Base(dir)), "-", "_")
	if !extensionName.MatchString(name) {
		return "", fault.Inputf("%q cannot name an extension; use letters, digits and _, "+
			"as in: splab new my_ext --extension", filepath.Base(dir))
	}
	const from = "template"
	entries, err := extension.Template.ReadDir(from)
	if err != nil {
		return "", err
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return "", refuseToOverwrite(dir, err)
	}
	// The name may be a reserved word, such as user.
	named := strings.NewReplacer("create extension "+extension.TemplateName, `create extension "`+name+`"`,
		extension.TemplateName, name)
	for _, entry := range entries {
		text, err := extension.Template.ReadFile(path.Join(from, entry.Name()))
		if err != nil {
			return "", err
		}
		file := filepath.Join(dir, named.Replace(entry.Name()))
		if err := os.WriteFile(file, []byte(named.Replace(string(text))), 0o666); err != nil {
			return "", err
		}
	}
	return filepath.Join(dir, name+".toml"), nil
}
