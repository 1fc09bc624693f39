package main

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"io"
	"strings"

	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

const (
	token       = "demo-token"
	projectID   = 42
	projectPath = "acme/shop"
	pipelineID  = 1001

	// The request lies deep in the server's log, where neither its head nor its tail shows it.
	logBefore, logAfter = 70 << 20, 30 << 20
	coverageFiles       = 3000
	// The container image is one block of random bytes, repeated to 4.5 GB.
	imageBlock, imageRepeats = 1 << 20, 4300

	screenshot = "test-results/checkout-coupon/failure.png"
)

// The cause of each job's failure, and what the server logged of the last.
const (
	compileError = "src/cart.ts(41,7): error TS2322: Type 'string' is not assignable to type 'number'."
	unitFailure  = "tax_test.go:27: round(0.125) = 0.12, want 0.13"
	pageFailure  = "Expected total 107.10, received 109.00 (request req-7f3a9c)"
	serverLine   = "WARN checkout req-7f3a9c coupon SAVE10 applied after tax"
)

// addPipeline gives gl a pipeline with three failed jobs, and returns the size of
// the one archive that they left.
func addPipeline(gl *fakegitlab.Server) (archiveSize int64, err error) {
	archive, err := failedArchive()
	if err != nil {
		return 0, err
	}
	gl.AddToken(fakegitlab.Token{Secret: token, User: "dev"})
	gl.AddProject(fakegitlab.Project{
		ID: projectID, Path: projectPath, Members: fakegitlab.Members{"dev": fakegitlab.Developer},
		Files: fakegitlab.Files{"checkout/total.go": strings.NewReader(
			"package checkout\n\nfunc total(cart, coupon, tax float64) float64 { return cart*(1+tax) - cart*coupon }\n")},
	})
	gl.AddPipeline(fakegitlab.Pipeline{ID: pipelineID, ProjectID: projectID, Status: "failed"})
	log := func(command, output string) bucket.Object {
		return bucket.Bytes([]byte(fixture.JobLog(command, output, 1)))
	}
	for _, job := range []fakegitlab.Job{
		{ID: 5001, Name: "build", Stage: "build"},
		{ID: 5002, Name: "typecheck", Status: "failed", Log: log("npx tsc --build", compileError+"\n"+numbered("Building project %d of 400...\n", 400))},
		{
			ID: 5003, Name: "unit", Status: "failed", Log: log("make test", "DONE 1201 tests, 1 failure\n"),
			Reports: []fakegitlab.Report{fakegitlab.JUnit(junit("TestRounding", unitFailure, ""))},
		},
		{ID: 5004, Name: "e2e", Status: "failed", Log: log("npm run e2e", "1200 passed, 1 failed\n"), Archive: archive},
		{ID: 5005, Name: "deploy", Stage: "deploy", Status: "skipped"},
	} {
		job.ProjectID, job.PipelineID = projectID, pipelineID
		gl.AddJob(job)
	}
	return archive.Size(), nil
}

func failedArchive() (bucket.Object, error) {
	shot, err := drawScreenshot()
	if err != nil {
		return nil, err
	}
	var coverage []fixture.File
	const pageSize = 2 << 10
	pages := fixture.LogBytes(4, coverageFiles*pageSize)
	for i := range coverageFiles {
		name := fmt.Sprintf("coverage/pkg%02d/file%02d.html", i/50, i%50)
		coverage = append(coverage, fixture.File{Name: name, Data: pages[i*pageSize:][:pageSize]})
	}
	return fixture.Around(coverage, fixture.File{Name: "dist/shop-image.tar", Data: fixture.Random(1, imageBlock)}, imageRepeats, []fixture.File{
		{Name: "logs/server.log", From: io.MultiReader(fixture.Log(1, logBefore), strings.NewReader(serverLine+"\n"), fixture.Log(2, logAfter))},
		{Name: "reports/e2e.xml", Data: []byte(junit("checkout applies the coupon before tax", pageFailure, "[[ATTACHMENT|../"+screenshot+"]]"))},
		{Name: screenshot, Data: shot},
	}), nil
}

// junit returns a report in which one test of many has failed.
func junit(name, failure, output string) string {
	return "<?xml version=\"1.0\"?>\n<testsuite>\n" + numbered("<testcase name=\"order %d\"/>\n", 1200) +
		fmt.Sprintf("<testcase name=%q><failure>%s</failure><system-out>%s</system-out></testcase>\n</testsuite>\n", name, failure, output)
}

func numbered(format string, count int) string {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, format, i+1)
	}
	return lines.String()
}

func drawScreenshot() ([]byte, error) {
	page := image.NewRGBA(image.Rect(0, 0, 640, 360))
	draw.Draw(page, page.Bounds(), image.White, image.Point{}, draw.Src)
	draw.Draw(page, image.Rect(0, 0, 640, 48), image.NewUniform(color.RGBA{R: 200, G: 220, B: 255, A: 255}), image.Point{}, draw.Src)
	for i, line := range []string{"Acme Shop: checkout", "", "Subtotal       100.00", "Tax 19%         19.00", "Coupon SAVE10  -10.00", "Total          109.00"} {
		pen := font.Drawer{Dst: page, Src: image.Black, Face: basicfont.Face7x13, Dot: fixed.P(32, 28+32*i)}
		pen.DrawString(line)
	}
	var encoded bytes.Buffer
	err := png.Encode(&encoded, page)
	return encoded.Bytes(), err
}
