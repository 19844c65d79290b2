package wire

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"runtime"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// Request is encoded protocol messages that draw exactly one ReadyForQuery.
// Requests are encoded beforehand so that no encoding is timed.
type Request []byte

// Encode joins messages into a Request.
func Encode(messages ...pgproto3.FrontendMessage) (Request, error) {
	var request []byte
	for _, message := range messages {
		var err error
		if request, err = message.Encode(request); err != nil {
			return nil, err
		}
	}
	return request, nil
}

// Played is how a Play went.
type Played struct {
	Took time.Duration
	// Stolen is the part of Took in which other processes kept the backend or its client from the CPU.
	// It is zero where the kernel does not say.
	Stolen time.Duration
	// Running is the part of Took in which the backend or its client had a CPU. It too may be zero.
	Running time.Duration
	// Done counts the requests that succeeded, and so indexes the one that failed.
	Done int
	// Laps splits Took among the statements, if PlayLaps was told of several.
	Laps []time.Duration
}

// Play sends each request when the last has been answered, drops the rows, and
// stops at the first error. The clock runs beside the server, from the first
// byte sent to the last received.
func (c *Conn) Play(ctx context.Context, requests []Request) (Played, error) {
	return c.PlayLaps(ctx, requests, 1)
}

// PlayLaps is Play, for requests that send so many statements in turn, over and over.
func (c *Conn) PlayLaps(ctx context.Context, requests []Request, statements int) (Played, error) {
	var laps []time.Duration
	if statements > 1 {
		laps = make([]time.Duration, statements)
	}
	ctx, cancel := c.Limit(ctx, c.timeout)
	defer cancel()
	if err := c.pg.SyncConn(ctx); err != nil {
		return Played{}, explain(ctx, err)
	}
	c.requests += len(requests)
	socket := c.pg.Conn()
	defer context.AfterFunc(ctx, func() { abort(socket) })()
	var played Played
	var err error
	switch c.via {
	case OverRelay:
		played, err = c.playRelayed(socket, requests, laps)
	case OverSocket:
		err = blocking(socket.(*net.UnixConn), c.cpu, func(direct *descriptor) (err error) {
			// A goroutine that sends beside the reads needs Go's scheduler, and its CPU time is not counted.
			if direct.isShared = slices.ContainsFunc(requests, Request.isLargeCopy); direct.isShared {
				played, err = c.play(direct, requests, laps)
				return err
			}
			before := readUsage(c.PID())
			played, err = c.play(direct, requests, laps)
			played.account(before, readUsage(c.PID()), direct.reads > len(requests))
			return err
		})
	default:
		played, err = c.play(socket, requests, laps)
	}
	return played, explain(ctx, err)
}

// Requests counts the requests, and so the round trips, of every Play so far.
func (c *Conn) Requests() int { return c.requests }

func abort(socket net.Conn) {
	if unix, ok := socket.(*net.UnixConn); ok {
		// Close would wait for a blocked read, which these end.
		_ = unix.CloseRead()
		_ = unix.CloseWrite()
		return
	}
	_ = socket.Close()
}

func (c *Conn) play(socket io.ReadWriter, requests []Request, laps []time.Duration) (Played, error) {
	c.in.reset(socket)
	var lapped time.Duration
	start := time.Now()
	for i, request := range requests {
		if err := c.exchange(socket, request); err != nil {
			return Played{Done: i}, err
		}
		if laps != nil {
			lap := time.Since(start) - lapped
			laps[i%len(laps)] += lap
			lapped += lap
		}
	}
	return Played{Took: time.Since(start), Done: len(requests), Laps: laps}, nil
}

// fitsSocket is what any socket takes without its other end reading.
const fitsSocket = 4096

// copyDone is the message that ends the data of COPY FROM STDIN.
var copyDone = []byte{'c', 0, 0, 0, 4}

func (r Request) isLargeCopy() bool { return len(r) > fitsSocket && bytes.HasSuffix(r, copyDone) }

// exchange sends a request and reads its answer. A backend reads any other
// message whole before it replies, but may send a notice for each row of a COPY,
// and stops reading when nobody takes those. So that data is sent meanwhile.
func (c *Conn) exchange(socket io.ReadWriter, request Request) error {
	if !request.isLargeCopy() {
		if _, err := socket.Write(request); err != nil {
			return err
		}
		_, err := c.await('Z')
		return err
	}
	sent := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer pinThread(c.cpu)()
		_, err := socket.Write(request)
		sent <- err
	}()
	_, err := c.await('Z')
	return cmp.Or(err, <-sent)
}

// relayMessage is the type of the one message that a relay keeps to itself. It
// is framed like any other: a type byte, then a length that counts itself. All
// numbers are big-endian.
//
// To the relay: int32 backend pid, int32 CPU to pin both to (negative for
// none), int32 laps, then each request as an int32 length and its bytes. The relay
// plays them as Conn.play does, and passes on nothing but an ErrorResponse.
//
// From the relay: a relayReply, and then int64 nanoseconds for each lap.
const relayMessage = '!'

// relayReply has only int64s.
type relayReply struct {
	Took time.Duration
	// Done counts the requests that succeeded, and Reads the relay's reads of their replies.
	Done, Reads   int64
	Before, After usage
}

func (c *Conn) playRelayed(socket net.Conn, requests []Request, laps []time.Duration) (Played, error) {
	frame := []byte{relayMessage, 0, 0, 0, 0}
	frame = binary.BigEndian.AppendUint32(frame, c.pg.PID())
	frame = binary.BigEndian.AppendUint32(frame, uint32(int32(c.cpu)))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(laps)))
	for _, request := range requests {
		frame = append(binary.BigEndian.AppendUint32(frame, uint32(len(request))), request...)
	}
	binary.BigEndian.PutUint32(frame[1:], uint32(len(frame)-1))
	if _, err := socket.Write(frame); err != nil {
		return Played{}, err
	}
	c.in.reset(socket)
	body, err := c.await(relayMessage)
	var reply relayReply
	in := bytes.NewReader(body)
	if errors.Join(binary.Read(in, binary.BigEndian, &reply),
		binary.Read(in, binary.BigEndian, laps)) != nil {
		return Played{}, cmp.Or(err, errors.New("the relay's reply is cut short"))
	}
	played := Played{Took: reply.Took, Done: int(reply.Done), Laps: laps}
	played.account(reply.Before, reply.After, int(reply.Reads) > len(requests))
	return played, err
}

// await reads up to a message of type last and returns its body, along with
// the first error that the server reported on the way.
func (c *Conn) await(last byte) ([]byte, error) {
	var reported error
	for {
		kind, body, err := c.in.next(last)
		switch {
		case err != nil && reported != nil:
			return nil, reported
		case err != nil:
			return nil, err
		case kind == last:
			return body, reported
		case reported == nil:
			var response pgproto3.ErrorResponse
			reported = response.Decode(body)
			if reported == nil {
				reported = pgconn.ErrorResponseToPgError(&response)
			}
		}
	}
}

// Pin keeps the backend, and the client while it plays, on one CPU. Backends
// that are compared then share that CPU's luck, and no round trip waits for an
// idle CPU to wake. Pinning is an aid: where it cannot be done, it is not.
func (c *Conn) Pin(cpu int) {
	if c.via == OverRelay || c.via == OverSocket && pin(c.PID(), cpu) == nil {
		c.cpu = cpu
	}
}
