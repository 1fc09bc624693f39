package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/picture"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// maxImageBytes holds a full-page screenshot or a camera's photograph.
const maxImageBytes = 32 << 20

type imageArguments struct {
	fileArguments
	Part int `json:"part"`
}

func (t *toolbox) getArtifactImage() Tool {
	return define("get_artifact_image",
		"See a PNG, JPEG, GIF or WebP image of up to 32 MiB from a CI job's artifacts archive, such as a failed test's screenshot.",
		jobSchema(pathProperty(), integer("part", "Which part of a tall or wide image", 1, unbounded).byDefault(1)),
		t.showImage)
}

func (t *toolbox) showImage(ctx context.Context, call *Call, in imageArguments) (*mcp.CallToolResult, error) {
	grant, err := t.authorizeFile(ctx, call, in.fileArguments)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	err = t.Archives.Copy(ctx, &file, grant, client.CopyQuery{Path: call.Path, Start: func(entry *pb.Entry) error {
		if entry.GetSize() > maxImageBytes {
			return fmt.Errorf("%w: its %d bytes exceed the limit of %d", picture.ErrTooLarge, entry.GetSize(), maxImageBytes)
		}
		if _, err := call.Budget.Reserve(ctx, entry.GetSize()); err != nil {
			return err
		}
		file.Grow(int(entry.GetSize()))
		return nil
	}})
	if err != nil {
		return nil, err
	}
	view, err := picture.Fit(ctx, call.Budget, file.Bytes(), in.Part)
	if past, ok := errors.AsType[*picture.NoPartError](err); ok {
		return nil, invalidf("part is invalid: %v, so there is no part %d.", past, in.Part)
	}
	if err != nil {
		return nil, err
	}
	// Some clients drop the image if there is structured content as well.
	return &mcp.CallToolResult{Content: []mcp.Content{
		&mcp.ImageContent{Data: view.Data, MIMEType: view.MIMEType},
		&mcp.TextContent{Text: fileInJob(call) + ": " + caption(view, in.Part)},
	}}, nil
}

// caption says what of the original a view shows, and how to see the rest.
func caption(view picture.View, part int) string {
	words := fmt.Sprintf("%v.", view.Original)
	if view.Parts == 1 {
		if !bytes.Equal(view.Data, view.Original.Data) {
			words += fmt.Sprintf(" Scaled to %v.", view.Image)
		}
		return words
	}
	axis, from, to := "rows", view.Area.Min.Y, view.Area.Max.Y
	if view.Original.Width > view.Original.Height {
		axis, from, to = "columns", view.Area.Min.X, view.Area.Max.X
	}
	words += fmt.Sprintf(" This is part %d of %d, which overlap: %s %d to %d, as %v.", part, view.Parts, axis, from, to, view.Image)
	if part < view.Parts {
		words += fmt.Sprintf(` For the next, call again with {"part": %d}.`, part+1)
	}
	return words
}
