package ingest

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
)

// unpack takes off any layers of gzip.
func unpack(r io.Reader) (*bufio.Reader, error) {
	packed := &countingReader{r: r}
	in := bufio.NewReaderSize(packed, 64<<10)
	for layers := 0; ; layers++ {
		magic, err := peek(in, 2)
		if err != nil || string(magic) != "\x1f\x8b" {
			return in, err
		}
		if layers == maxGzipLayers {
			return nil, fmt.Errorf("packed more often than the limit of %d times; unpack it first",
				maxGzipLayers)
		}
		z, err := gzip.NewReader(in)
		if err != nil {
			return nil, gzipError(err)
		}
		in = bufio.NewReaderSize(&unpacker{z: z, packed: packed}, 64<<10)
	}
}

type countingReader struct {
	r     io.Reader
	bytes int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.bytes += int64(n)
	return n, err
}

// unpacker holds one layer of gzip to the limits on unpacked size.
type unpacker struct {
	z      *gzip.Reader
	packed *countingReader // the file itself, under all layers
	bytes  int64
}

func (u *unpacker) Read(p []byte) (int, error) {
	n, err := u.z.Read(p)
	u.bytes += int64(n)
	switch {
	case u.bytes > maxUnpackedBytes:
		return 0, fmt.Errorf("it unpacks to more than the limit of %d GiB", maxUnpackedBytes>>30)
	case u.bytes > ratioFromBytes && u.bytes > maxRatio*u.packed.bytes:
		return 0, fmt.Errorf("it unpacks to more than the limit of %d times its size; "+
			"if it is a real profile, unpack it first", maxRatio)
	}
	return n, gzipError(err)
}

func gzipError(err error) error {
	var corrupt flate.CorruptInputError
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, gzip.ErrChecksum) ||
		errors.Is(err, gzip.ErrHeader) || errors.As(err, &corrupt) {
		// Not wrapped: readers further up would take it for the end of the text.
		return fmt.Errorf("the gzip data is damaged or cut short (%s)", err.Error())
	}
	return err
}

// refuseOtherFormat knows the files that are most often given for a profile.
func refuseOtherFormat(head []byte) error {
	for _, archive := range []struct {
		at          int
		magic, tool string
	}{
		{0, "\x28\xb5\x2f\xfd", "zstd"}, {0, "\xfd7zXZ\x00", "xz"}, {4, "1AY&SY", "bzip2"},
		{0, "PK\x03\x04", "zip"}, {257, "ustar\x00", "tar"}, {257, "ustar  \x00", "tar"},
	} {
		if len(head) > archive.at && bytes.HasPrefix(head[archive.at:], []byte(archive.magic)) {
			return fmt.Errorf("not a profile but a %s file; unpack it first, as splab unpacks only gzip",
				archive.tool)
		}
	}
	if bytes.HasPrefix(head, []byte("<")) && bytes.Contains(head, []byte("<svg")) {
		return errors.New("not a profile but an SVG picture; give the folded stacks or the perf script " +
			"output that it was drawn from")
	}
	return nil
}
