package client

import (
	"context"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// A TextQuery selects a window: by TailLines if that is set, else by StartLine
// if that is, else by ByteOffset.
type TextQuery struct {
	Path string
	// These are the like-named fields of a ReadTextRequest.
	ByteLimit, JSONLimit int32
	Encoding             string
	Plain                bool

	ByteOffset           int64
	StartLine, LineLimit int64
	// TailBefore, if set, is the offset at which the file is taken to end.
	TailLines, TailBefore int64
}

// ReadText returns a window of a text file in grant's archive.
func (c *Client) ReadText(ctx context.Context, grant *authz.Grant, q TextQuery) (text *pb.ReadTextResponse, err error) {
	err = retry(ctx, grant, func(ctx context.Context, source *pb.Source, rules []string) (_ bool, err error) {
		req := &pb.ReadTextRequest{
			Source: source, ExclusionRules: rules, Path: q.Path,
			ByteLimit: q.ByteLimit, JsonLimit: q.JSONLimit, Encoding: q.Encoding, Plain: q.Plain,
		}
		switch {
		case q.TailLines != 0:
			req.Window = &pb.ReadTextRequest_Tail{Tail: &pb.Tail{Lines: q.TailLines, Before: q.TailBefore}}
		case q.StartLine != 0:
			req.Window = &pb.ReadTextRequest_Lines{Lines: &pb.LineRange{Start: q.StartLine, Limit: q.LineLimit}}
		default:
			req.Window = &pb.ReadTextRequest_ByteOffset{ByteOffset: q.ByteOffset}
		}
		text, err = c.rpc.ReadText(ctx, req)
		return false, err
	})
	return text, err
}
