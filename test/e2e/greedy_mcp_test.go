package e2e

import (
	"bytes"
	"compress/zlib"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

// sharedServer starts artifact-mcp over HTTP with the service inside it, so that
// one process has to hold everything.
func sharedServer(t *testing.T, memory int64) *world {
	w := newWorld(t)
	w.start(stack.Config{HTTP: true, MCPArgs: append([]string{fmt.Sprint("--max-memory=", memory)}, patientService...)})
	return w
}

// wantNewcomerServed has a user whom the server has never seen connect and make
// small calls. It logs how long they take.
func (w *world) wantNewcomerServed() {
	w.t.Helper()
	const token, rounds = tokenPrefix + "newcomer", 9
	w.gitlab.AddToken(fakegitlab.Token{Secret: token, User: "dev"})
	start := time.Now()
	session := w.connect(token)
	w.t.Logf("connecting: %v", time.Since(start))
	job := w.upload(fixture.Zip(fixture.File{Name: "a.txt", Data: []byte("hello")}, fixture.File{Name: "a.png", Data: blackPNG(w.t, 640, 480)}))
	for _, call := range []struct {
		tool string
		args stack.Args
		want string
	}{
		{"get_artifact_file", file(job, "a.txt"), "hello"},
		{"search_artifact_files", inJob(job, "pattern", "ell"), "hello"},
		{"get_artifact_image", file(job, "a.png"), "640x480"},
	} {
		var took []time.Duration
		for range rounds {
			start := time.Now()
			text, err := session.Call(w.t.Context(), call.tool, call.args)
			check(w.t, err)
			wantPhrases(w.t, text, call.want)
			took = append(took, time.Since(start))
		}
		slices.Sort(took)
		w.t.Logf("%s: median %v, slowest %v", call.tool, took[rounds/2], took[rounds-1])
	}
}

// blackPNG returns an image in RGB without holding its pixels.
func blackPNG(t *testing.T, width, height int) []byte {
	var pixels bytes.Buffer
	deflater, err := zlib.NewWriterLevel(&pixels, zlib.BestSpeed)
	check(t, err)
	row := make([]byte, 1+3*width)
	for range height {
		_, err := deflater.Write(row)
		check(t, err)
	}
	check(t, deflater.Close())
	number := binary.BigEndian.AppendUint32
	png := []byte("\x89PNG\r\n\x1a\n")
	for _, chunk := range [][]byte{
		append(number(number([]byte("IHDR"), uint32(width)), uint32(height)), 8, 2, 0, 0, 0), append([]byte("IDAT"), pixels.Bytes()...), []byte("IEND"),
	} {
		png = number(append(number(png, uint32(len(chunk)-4)), chunk...), crc32.ChecksumIEEE(chunk))
	}
	return png
}

// batchOf returns a JSON-RPC batch of n requests that differ only in their ids.
func batchOf(n int, method, params string) string {
	requests := make([]string, n)
	for id := range requests {
		requests[id] = fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q%s}`, id, method, params)
	}
	return "[" + strings.Join(requests, ",") + "]"
}

const requestHead = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"

func rawRequest(token, body string) string {
	return fmt.Sprintf("%sPrivate-Token: %s\r\nContent-Length: %d\r\n\r\n%s", requestHead, token, len(body), body)
}

// sendAndStall sends text on a connection of its own, which it neither reads nor
// closes before the test ends.
func (w *world) sendAndStall(text string) {
	conn, err := net.Dial("tcp", w.MCP.Address)
	check(w.t, err)
	var sender sync.WaitGroup
	sender.Go(func() { _, _ = io.WriteString(conn, text) }) // The server may hang up.
	w.t.Cleanup(func() {
		conn.Close()
		sender.Wait()
	})
}

func TestUnreadResultsHarmNobodyElse(t *testing.T) {
	t.Parallel()
	const memory, connections = 256 * mib, 24
	w := sharedServer(t, memory)
	content := bytes.Repeat([]byte("a line of a log\n"), mib/16)
	arguments, err := json.Marshal(file(w.upload(fixture.Zip(fixture.File{Name: logName, Data: content})), logName, "byte_limit", mib))
	check(t, err)
	for i := range connections {
		// More tokens must buy no larger share.
		token := fmt.Sprint(tokenPrefix, "greedy-", i)
		w.gitlab.AddToken(fakegitlab.Token{Secret: token, User: "reporter"})
		w.sendAndStall(rawRequest(token, batchOf(4+i%2*12, "tools/call", `,"params":{"name":"get_artifact_file","arguments":`+string(arguments)+`}`)))
	}
	eventually(t, "results pile up", func() bool { return metric(t, w.MCP, "artifact_proxy_tool_calls_total") >= 12 })
	w.wantNewcomerServed()
	large, err := w.try(t.Context(), w.Session, "get_artifact_file", file(1, logName, "byte_limit", mib))
	if err != nil || large.Content != string(content) {
		t.Errorf("another user's large read gave %d bytes, %v", len(large.Content), err)
	}
	wantPeakUnder(t, w.MCP, 2*memory)
}

func TestStrangersHarmNobodyElse(t *testing.T) {
	t.Parallel()
	const memory, connections = 128 * mib, 500
	lists := batchOf(2000, "tools/list", "")
	var tinyHeaders strings.Builder
	for i := 0; tinyHeaders.Len() < 11<<10; i++ {
		fmt.Fprintf(&tinyHeaders, "%x:\n", i)
	}
	longHeader := requestHead + "X-Long: " + strings.Repeat("x", 1e6)
	for name, request := range map[string]func(token string) string{
		"long batches":         func(token string) string { return rawRequest(token, lists) },
		"unending header":      func(string) string { return longHeader },
		"unending header list": func(string) string { return requestHead + tinyHeaders.String() },
		"unending body":        func(token string) string { return strings.TrimSuffix(rawRequest(token, lists), "]") },
	} {
		t.Run(name, func(t *testing.T) {
			w := sharedServer(t, memory)
			for i := range connections {
				w.sendAndStall(request(fmt.Sprint("made-up-", i)))
			}
			w.wantNewcomerServed()
			wantPeakUnder(t, w.MCP, 2*memory)
		})
	}
}

func TestLargeImagesHarmNobodyElse(t *testing.T) {
	t.Parallel()
	const memory, images = 512 * mib, 16
	side := 7000
	if stack.Race {
		side = 2100
	}
	w := sharedServer(t, memory)
	args := file(w.upload(fixture.Zip(fixture.File{Name: "large.png", Data: blackPNG(t, side, side)})), "large.png")
	ctx, stop := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	defer callers.Wait()
	defer stop()
	greedy, shown := w.connect(reporterToken), make(chan string, images)
	for range images {
		callers.Go(func() {
			text, err := greedy.Call(ctx, "get_artifact_image", args)
			shown <- fmt.Sprint(text, err)
		})
	}
	eventually(t, "all the images are asked for", func() bool {
		return metric(t, w.MCP, "artifact_proxy_tool_calls_in_flight")+metric(t, w.MCP, "artifact_proxy_tool_calls_total") >= images
	})
	w.wantNewcomerServed()
	if done := len(shown); done > images*3/4 {
		t.Errorf("the small calls waited for %d large images", done)
	}
	for range 2 {
		wantPhrases(t, <-shown, "Scaled to 2000x2000")
	}
	wantPeakUnder(t, w.MCP, 2*memory)
}
