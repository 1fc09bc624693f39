package main

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/jpeg" // A scaled image may come in this format.
	"image/png"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

// otherTools times what no baseline does.
func otherTools(b *bench) (err error) {
	s, err := b.startMCP()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	defer b.eraseJobs(b.lastJob)
	for _, tool := range []func(*bench, *stack.Stack) error{listJobs, repositoryFile, images, check} {
		if err := tool(b, s); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) tool(s *stack.Stack, tool string, args stack.Args, want digest) contender {
	return contender{viaMCP, always(func(t *trial) error {
		text, err := s.Call(b.ctx, tool, args)
		t.stop()
		if err == nil {
			err = writeResult(t, text)
		}
		if err != nil {
			return err
		}
		return t.check(want)
	}), processPeak(s.MCP)}
}

func listJobs(b *bench, s *stack.Stack) error {
	const jobs = 50
	b.gitlab.AddPipeline(fakegitlab.Pipeline{ID: pipelineID, ProjectID: projectID})
	var want digest
	for range jobs {
		b.gitlab.UpdateJob(b.newJob(b.warmUp.zip, fakegitlab.Redirect).id, func(j *fakegitlab.Job) {
			j.PipelineID = pipelineID
			fmt.Fprintln(&want, j.Name)
		})
	}
	args := stack.Args{"project_id": projectID, "pipeline_id": pipelineID}
	return b.compare(step{name: fmt.Sprintf("`list_artifact_jobs`, %d jobs", jobs)}, b.tool(s, "list_artifact_jobs", args, want))
}

func repositoryFile(b *bench, s *stack.Stack) error {
	content := fixture.LogBytes(b.seed, smallWindow)
	b.gitlab.UpdateProject(projectID, func(p *fakegitlab.Project) { p.Files = fakegitlab.Files{logPath: bucket.Bytes(content)} })
	args := stack.Args{"project": projectID, "path": logPath, "maxChars": smallWindow}
	return b.compare(step{name: "`gitlab_file_get`, " + binarySize(smallWindow)}, b.tool(s, "gitlab_file_get", args, digestOf(content)))
}

func images(b *bench, s *stack.Stack) error {
	const path, longestSide = "screen.png", 2000
	for _, size := range []image.Point{{1280, 720}, {3840, 2160}} {
		shot, err := b.screenshot(size)
		if err != nil {
			return err
		}
		archive := bucket.Bytes(fixture.Zip(fixture.File{Name: path, Data: shot}))
		var j job
		for _, cold := range []bool{true, false} {
			name, least := "That image again", work{}
			if cold {
				name, least = fmt.Sprintf("Cold; `get_artifact_image`, %d × %d", size.X, size.Y), work{trips: 1, fetched: archive.Size()}
			}
			err := b.compare(step{name: name, least: least}, contender{viaMCP, func(int) func(*trial) error {
				if cold {
					j = b.newJob(archive, fakegitlab.Redirect)
				}
				return func(t *trial) error {
					result, err := s.CallTool(b.ctx, &mcp.CallToolParams{Name: "get_artifact_image", Arguments: stack.Args{"url": j.webURL, "artifact_path": path}})
					t.stop()
					if err != nil {
						return err
					}
					return checkImage(result, min(size.X, longestSide))
				}
			}, processPeak(s.MCP)})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// screenshot returns a PNG with rows of marks like text.
func (b *bench) screenshot(size image.Point) ([]byte, error) {
	const lineHeight, textHeight, markWidth = 32, 12, 4
	img, random := image.NewRGBA(image.Rectangle{Max: size}), b.random()
	shade := color.White
	for y := range size.Y {
		for x := range size.X {
			if x%markWidth == 0 {
				shade = color.White
				if y%lineHeight < textHeight && x < size.X/2 && random.IntN(3) == 0 {
					shade = color.Black
				}
			}
			img.Set(x, y, shade)
		}
	}
	var encoded bytes.Buffer
	err := png.Encode(&encoded, img)
	return encoded.Bytes(), err
}

// checkImage allows for an image that was shrunk further to fit its size in bytes.
func checkImage(result *mcp.CallToolResult, width int) error {
	for _, content := range result.Content {
		if block, ok := content.(*mcp.ImageContent); ok {
			config, _, err := image.DecodeConfig(bytes.NewReader(block.Data))
			if err == nil && (config.Width > width || config.Width < width/2) {
				return fmt.Errorf("wrong answer: the image is %d pixels wide, want %d", config.Width, width)
			}
			return err
		}
	}
	return errors.New("wrong answer: no image")
}

func check(b *bench, _ *stack.Stack) error {
	c, j := &command{bench: b}, b.newJob(b.warmUp.zip, fakegitlab.Redirect)
	return b.compare(step{name: "`artifact check`"}, contender{viaCLI, always(func(*trial) error { return c.run(io.Discard, "check", j.webURL) }), c.peak})
}
