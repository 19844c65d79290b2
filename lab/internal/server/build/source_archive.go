package build

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"path"
	"slices"
	"time"
)

// archive packs the tree for tar. Its files keep the order of their dates, so that make renews
// what an earlier build left and `make clean` does not remove. The dates themselves are long past,
// as the clock where it is built may be behind this one.
func (t sourceTree) archive() ([]byte, error) {
	var dates []time.Time
	for _, file := range t {
		dates = append(dates, file.modified)
	}
	slices.SortFunc(dates, time.Time.Compare)
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, name := range t.names() {
		file := t[name]
		rank, _ := slices.BinarySearchFunc(dates, file.modified, time.Time.Compare)
		header := tar.Header{
			Name: name, Mode: int64(file.mode()), Size: int64(len(file.data)),
			ModTime: time.Unix(int64(1e9+rank), 0),
		}
		if err := w.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := w.Write(file.data); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return archive.Bytes(), err
}

// readArchive gives the files that keep accepts. A link to another of them is a copy.
func readArchive(archive []byte, keep func(name string) bool) (sourceTree, error) {
	tree := sourceTree{}
	links := map[string]string{}
	r := tar.NewReader(bytes.NewReader(archive))
	for {
		entry, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		switch name := path.Clean(entry.Name); {
		case !keep(name):
		case entry.Typeflag == tar.TypeSymlink:
			links[name] = path.Join(path.Dir(name), entry.Linkname)
		case entry.Typeflag == tar.TypeReg:
			data := make([]byte, entry.Size)
			if _, err := io.ReadFull(r, data); err != nil {
				return nil, err
			}
			tree[name] = newSourceFile(data, entry.FileInfo().Mode())
		}
	}
	tree.copyLinked(links)
	return tree, nil
}
