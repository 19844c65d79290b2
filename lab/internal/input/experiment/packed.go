package experiment

import (
	"bytes"
	"compress/gzip"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// packing is a way in which pg_dump can compress its output.
type packing struct {
	// program is the one that unpacks it in a shell.
	program, magic string
	unpack         func(io.Reader) (io.ReadCloser, error)
}

var packings = []packing{
	{"gzip", "\x1f\x8b", func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }},
	{"lz4", "\x04\x22\x4d\x18", func(r io.Reader) (io.ReadCloser, error) {
		return io.NopCloser(lz4.NewReader(r)), nil
	}},
	{"zstd", "\x28\xb5\x2f\xfd", func(r io.Reader) (io.ReadCloser, error) {
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}},
}

// packingOf gives one that changes nothing for a file that is not compressed.
func packingOf(content io.ReaderAt) packing {
	var head [4]byte
	_, _ = content.ReadAt(head[:], 0) // a shorter file is not packed
	for _, p := range packings {
		if bytes.HasPrefix(head[:], []byte(p.magic)) {
			return p
		}
	}
	return packing{unpack: func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(r), nil }}
}
