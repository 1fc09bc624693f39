package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/archive"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
)

const (
	// A caller that takes no message for pauseCheck has paused, if others are waiting
	// for memory, and after maxPause in any case.
	pauseCheck = 100 * time.Millisecond
	maxPause   = 20 * time.Second
	// messageCopies are held of a stream: a message, its encoding, and the encoding
	// of the one before it.
	messageCopies = 3
)

// errPaused unwinds the work of a stream whose caller has stopped reading. The
// message with which it was sent still arrives.
var errPaused = errors.New("the caller has paused")

// A stream is an RPC that sends many messages. While its caller does not read, as
// when a person looks at a pager, it holds no more than the message in hand.
type stream[M proto.Message] struct {
	*rpc
	// caller is the stream's own context, which no limit ends.
	caller context.Context
	write  func(M) error

	reader   *archive.Reader
	reserved int64
	written  chan error // Gets the result of the write in progress.
}

func startStream[M proto.Message](ctx context.Context, s *Service, req request, e extent, write func(M) error) (*stream[M], error) {
	r, err := s.start(ctx, req, e)
	return &stream[M]{rpc: r, caller: ctx, write: write, written: make(chan error, 1)}, err
}

// run is [rpc.read] for work that sends. It also calls work again after a pause.
// Each time, work must check that the archive is unchanged, and go on after the last
// message that it gave to send.
func (s *stream[M]) run(work func(*archive.Reader) error) error {
	for {
		err := s.read(func(reader *archive.Reader) error {
			s.reader = reader
			return work(reader)
		})
		if !errors.Is(err, errPaused) {
			return err
		}
		if err := <-s.written; err != nil {
			return err
		}
	}
}

// checkUnchanged fails if the archive that work has opened is not the one of which
// the caller had a part before a pause.
func (s *stream[M]) checkUnchanged() error {
	if s.answered != "" && s.answered != s.reader.ID() {
		return fmt.Errorf("%w: it was replaced while being read", store.ErrChanged)
	}
	return nil
}

// send sends a message about the archive that work is reading.
func (s *stream[M]) send(message M) error {
	first := s.answered == ""
	if need := messageCopies * int64(proto.Size(message)); need > s.reserved {
		if _, err := s.lease.Reserve(s.caller, need-s.reserved); err != nil {
			return err
		}
		s.reserved = need
	}
	if s.answered = s.reader.ID(); first {
		return s.write(message) // gRPC takes one message without waiting.
	}
	go func() { s.written <- fault.Guard(func() error { return s.write(message) }) }()
	check := time.NewTicker(pauseCheck)
	defer check.Stop()
	for waited := pauseCheck; ; waited += pauseCheck {
		select {
		case err := <-s.written:
			return err
		case <-check.C:
			if waited >= maxPause || s.config.Pool.Contended() {
				return errPaused
			}
		}
	}
}
