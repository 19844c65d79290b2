package ingest

import (
	"bufio"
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
