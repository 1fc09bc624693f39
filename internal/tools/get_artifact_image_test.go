package tools_test

import (
	"bytes"
	"image"
	"image/color"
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

// shaded returns a PNG in which each row's grey is its number.
func shaded(t *testing.T, width, height int) []byte {
	img := image.NewGray(image.Rect(0, 0, width, height))
	for i := range img.Pix {
		img.Pix[i] = byte(i / width)
	}
	var out bytes.Buffer
	must(t, png.Encode(&out, img))
	return out.Bytes()
}

func TestShowImage(t *testing.T) {
	small := blankPNG(t, 30, 20)
	w := newWorld(t, []fixture.File{
		{Name: "trace.zip", Data: fixture.Zip(fixture.File{Name: "small.png", Data: small})}, {Name: "wide.png", Data: blankPNG(t, 2400, 1500)},
		{Name: "tall.png", Data: shaded(t, 100, 5000)},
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
	holds(t, caption, "2400x1500 pixels", "Scaled to 2000x1250 pixels")

	got, caption = show(job(args{"artifact_path": "tall.png", "part": 2}))
	holds(t, caption, "100x5000 pixels", "part 2 of 4", "rows 1133 to 2733", `{"part": 3}`)
	part, err := png.Decode(bytes.NewReader(got.Data))
	must(t, err)
	equal(t, part.Bounds().Size(), image.Pt(100, 1600))
	equal(t, color.GrayModel.Convert(part.At(0, 0)).(color.Gray).Y, 1133%256)
	_, caption = show(job(args{"artifact_path": "tall.png", "part": 4}))
	holds(t, caption, "part 4 of 4", "to 5000")
	lacks(t, caption, "call again")
	w.fails(getImage, job(args{"artifact_path": "tall.png", "part": 5}), "part is invalid", "last part is 4")
	w.fails(getImage, job(args{"artifact_path": "wide.png", "part": 2}), "last part is 1")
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
