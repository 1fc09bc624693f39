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
	failedJobID = 5003

	// The failure lies deep in the log, where neither its head nor its tail shows it.
	logBefore, logAfter = 70 << 20, 30 << 20
	coverageFiles       = 3000
	// The container image is one block of random bytes, repeated to 4.5 GB.
	imageBlock, imageRepeats = 1 << 20, 4300

	testName   = "TestCheckout/applies_the_coupon_before_tax"
	assertion  = "checkout_test.go:88: total = 109.00, want 107.10"
	screenshot = "test-results/checkout-coupon/failure.png"
	trace      = "test-results/checkout-coupon/trace.zip"
)

const failure = "=== RUN   " + testName + `
    checkout_test.go:71: cart 100.00, coupon SAVE10, tax 19%
    checkout_test.go:79: POST /api/v1/checkout: 200
    ` + assertion + `
    checkout_test.go:90: saved ` + screenshot + `
--- FAIL: ` + testName + " (2.41s)\n"

// addPipeline gives gl a pipeline with one failed job, and returns the size of
// that job's archive.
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
	buildLog := bucket.Bytes(fixture.Zip(fixture.File{Name: "build.log", From: fixture.Log(3, 200<<10)}))
	for _, job := range []fakegitlab.Job{
		{ID: 5001, Name: "build", Stage: "build", Archive: buildLog},
		{ID: 5002, Name: "lint"},
		{ID: failedJobID, Name: "integration", Status: "failed", Archive: archive},
		{ID: 5004, Name: "deploy", Stage: "deploy", Status: "skipped"},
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
		{Name: "logs/test.log", From: io.MultiReader(fixture.Log(1, logBefore), strings.NewReader(failure), fixture.Log(2, logAfter))},
		{Name: "reports/junit.xml", Data: junit()},
		{Name: screenshot, Data: shot},
		{Name: trace, Data: fixture.Zip(
			fixture.File{Name: "resources/page.png", Data: shot},
			fixture.File{Name: "trace.network", Data: []byte(
				`{"method":"GET","url":"/api/v1/cart","status":200,"body":{"subtotal":100.00}}` + "\n" +
					`{"method":"POST","url":"/api/v1/checkout","status":200,"body":{"tax":19.00,"total":109.00}}` + "\n")},
		)},
	}), nil
}

func junit() []byte {
	const passed = 1200
	report := fmt.Appendf(nil, "<?xml version=\"1.0\"?>\n<testsuite name=\"integration\" tests=\"%d\" failures=\"1\">\n", passed+1)
	for i := range passed {
		report = fmt.Appendf(report, "  <testcase name=\"TestOrders/case_%d\" time=\"0.%02d\"/>\n", i, i%100)
	}
	return fmt.Appendf(report, "  <testcase name=%q time=\"2.41\">\n    <failure message=\"Failed\"/>\n  </testcase>\n</testsuite>\n", testName)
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
