package client

import (
	"context"
	"errors"
	"io"

	"google.golang.org/protobuf/proto"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// A CopyQuery selects bytes of a file as it was archived.
type CopyQuery struct {
	Path   string
	Offset int64
	// Length is the most bytes to copy; nil means all.
	Length *int64
	// Start, if set, is called once before any byte is written. Its error ends
	// the copy.
	Start func(*pb.Entry) error
}

// Copy writes bytes of a file in grant's archive to w, in constant memory. A
// stream that breaks is resumed where it stopped.
func (c *Client) Copy(ctx context.Context, w io.Writer, grant *authz.Grant, q CopyQuery) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		entry  *pb.Entry
		copied int64
	)
	return retry(ctx, grant, func(ctx context.Context, source *pb.Source, rules []string) (progressed bool, _ error) {
		req := &pb.ReadEntryRequest{Source: source, ExclusionRules: rules, Path: q.Path, Offset: q.Offset + copied}
		if q.Length != nil {
			req.Length = new(*q.Length - copied)
		}
		stream, err := c.rpc.ReadEntry(ctx, req)
		if err != nil {
			return false, err
		}
		err = receive(stream, func(piece *pb.ReadEntryResponse) error {
			switch got := piece.GetEntry(); {
			case got == nil:
			case entry == nil:
				if entry = got; q.Start != nil {
					if err := q.Start(entry); err != nil {
						return err
					}
				}
			case !proto.Equal(got, entry):
				return &Error{Failure: &pb.Failure{Reason: pb.Reason_REASON_SOURCE_CHANGED}, message: "the archive was replaced while being read"}
			}
			n, err := w.Write(piece.GetData())
			copied += int64(n)
			progressed = progressed || n > 0
			return err
		})
		return progressed, err
	})
}

// receive hands each message of stream to handle.
func receive[M any](stream interface{ Recv() (*M, error) }, handle func(*M) error) error {
	for {
		message, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = handle(message)
		}
		if err != nil {
			return err
		}
	}
}
