package experiment

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
)

// notInNames are the characters that join a result's name.
var notInNames = strings.NewReplacer("@", "-", ",", "-", ":", "-")

// sectionName is the file's name, where the file has only that section.
func sectionName(file string, files int, sections []section, n int) string {
	const longest = 40
	if len(sections) == 1 {
		return file
	}
	words := strings.FieldsFunc(sections[n].label, func(r rune) bool {
		return r <= ' ' || strings.ContainsRune("@,:", r)
	})
	label := []rune(strings.Join(words, "-"))
	name := strings.TrimRight(string(label[:min(len(label), longest)]), "-")
	if name == "" || name == "all" {
		name = fmt.Sprint("line-", sections[n].line)
	}
	if files > 1 {
		return file + "-" + name
	}
	return name
}

// fileNames names results after their files. Files of one name are told
// apart by their directories, and failing that by a number.
func fileNames(paths []string) []string {
	directories := map[string]string{} // of the first file of each name
	twins := map[string]bool{}
	for _, path := range paths {
		name := stem(path)
		directories[name] = cmp.Or(directories[name], filepath.Dir(path))
		twins[name] = twins[name] || directories[name] != filepath.Dir(path)
	}
	names := make([]string, len(paths))
	taken := map[string]bool{}
	for i, path := range paths {
		name := strings.TrimPrefix(stem(path), pgbenchPrefix)
		if directory := filepath.Base(filepath.Dir(path)); twins[name] && directory != "." {
			name = directory + "-" + name
		}
		names[i] = unique(notInNames.Replace(name), taken)
	}
	return names
}

// unique numbers a name that is taken, and takes it.
func unique(name string, taken map[string]bool) string {
	numbered := name
	for n := 2; taken[numbered]; n++ {
		numbered = fmt.Sprintf("%s-%d", name, n)
	}
	taken[numbered] = true
	return numbered
}
