package tools_test

import (
	"bytes"
	"image"
	"image/png"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

func blankPNG(t *testing.T, width, height int) []byte {
	var out bytes.Buffer
	must(t, png.Encode(&out, image.NewGray(image.Rect(0, 0, width, height))))
	return out.Bytes()
}

func TestShowImage(t *testing.T) {
	small := blankPNG(t, 30, 20)
	w := newWorld(t, []fixture.File{
		{Name: "trace.zip", Data: fixture.Zip(fixture.File{Name: "small.png", Data: small})}, {Name: "wide.png", Data: blankPNG(t, 4000, 100)},
	})
	show := func(a args) (*mcp.ImageContent, string) {
		result, caption := w.call(getImage, a)
		if result.IsError || result.StructuredContent != nil {
			t.Fatalf("got %+v: %s", result, caption)
		}
		return result.Content[0].(*mcp.ImageContent), caption
	}
	got, caption := show(job(args{"artifact_path": "trace.zip!/small.png"}))
	equal(t, got, &mcp.ImageContent{Data: small, MIMEType: "image/png"})
	holds(t, caption, "30x20 pixels")
	lacks(t, caption, "Scaled")

	got, caption = show(args{"url": w.JobURL(jobID) + "/artifacts/file/wide.png"})
	config, err := png.DecodeConfig(bytes.NewReader(got.Data))
	must(t, err)
	equal(t, config.Width, 2000)
	holds(t, caption, "4000x100 pixels", "Scaled to 2000x50 pixels")
}

func TestImageErrors(t *testing.T) {
	w := newWorld(t, []fixture.File{
		textFile("a.txt", "text"), textFile("empty.png", ""), {Name: "cut.png", Data: blankPNG(t, 30, 20)[:50]},
		textFile("bomb.gif", "GIF89a\xFF\xFF\xFF\xFF\x00\x00\x00"),
	})
	download := w.JobURL(jobID) + "/artifacts/download"
	w.fails(getImage, job(args{"artifact_path": "a.txt"}), "'a.txt' in job 7 is not a PNG, JPEG, GIF or WebP image", getFile)
	w.fails(getImage, job(args{"artifact_path": "empty.png"}), "is not a PNG")
	w.fails(getImage, job(args{"artifact_path": "cut.png"}), "cannot be decoded", download)
	w.fails(getImage, job(args{"artifact_path": "bomb.gif"}), "65535x65535 pixels exceed the limit", download)
	w.fails(getImage, job(args{"artifact_path": "Cut.png"}), "not found", "include: cut.png")

	w.AddJob(fakegitlab.Job{ID: 8, ProjectID: projectID, Archive: fixture.NewHuge()})
	w.fails(getImage, job(args{"job_id": 8, "artifact_path": fixture.HugeFiller}), "exceed the limit of 33554432")
}
