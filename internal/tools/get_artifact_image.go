package tools

import (
	"bytes"
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/picture"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// maxImageBytes holds a full-page screenshot or a camera's photograph.
const maxImageBytes = 32 << 20

func (t *toolbox) getArtifactImage() Tool {
	return define("get_artifact_image",
		"See a PNG, JPEG, GIF or WebP image of up to 32 MiB from a CI job's artifacts archive, such as a failed test's screenshot. A large one is scaled down.",
		jobSchema(pathProperty()),
		t.showImage)
}

func (t *toolbox) showImage(ctx context.Context, call *Call, in fileArguments) (*mcp.CallToolResult, error) {
	grant, err := t.authorizeFile(ctx, call, in)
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
	fitted, original, err := picture.Fit(ctx, call.Budget, file.Bytes())
	if err != nil {
		return nil, err
	}
	caption := fmt.Sprintf("%s: %v.", fileInJob(call), original)
	if !bytes.Equal(fitted.Data, original.Data) {
		caption += fmt.Sprintf(" Scaled to %v.", fitted)
	}
	// Some clients drop the image if there is structured content as well.
	return &mcp.CallToolResult{Content: []mcp.Content{
		&mcp.ImageContent{Data: fitted.Data, MIMEType: fitted.MIMEType},
		&mcp.TextContent{Text: caption},
	}}, nil
}
