package wire

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
)

// messageReader skims a backend's messages with as little work as it can, as
// it runs inside timed samples.
type messageReader struct {
	r    *bufio.Reader
	body []byte
}

// longestMessage is the server's own limit on an allocation.
const longestMessage = 1 << 30

func (m *messageReader) reset(r io.Reader) {
	if m.r == nil {
		m.r = bufio.NewReaderSize(r, 64<<10)
	}
	m.r.Reset(r)
}

// next skips to an ErrorResponse or a message of type wanted. The body is
// valid until the next call.
func (m *messageReader) next(wanted byte) (kind byte, body []byte, err error) {
	for {
		header, err := m.r.Peek(5)
		if err != nil {
			return 0, nil, err
		}
		kind := header[0]
		length := int(binary.BigEndian.Uint32(header[1:])) - 4
		if length < 0 || length > longestMessage {
			return 0, nil, fmt.Errorf("the server sent a message of impossible length %d", length)
		}
		if kind != wanted && kind != 'E' {
			if _, err := m.r.Discard(5 + length); err != nil {
				return 0, nil, err
			}
			continue
		}
		_, _ = m.r.Discard(5)
		m.body = slices.Grow(m.body[:0], length)[:length]
		_, err = io.ReadFull(m.r, m.body)
		return kind, m.body, err
	}
}
