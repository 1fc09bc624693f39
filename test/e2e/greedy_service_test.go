package e2e

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

// In these tests one user takes all that they can of the service, and another must
// still be served. They run one at a time, so that the times that they log mean something.

var crowdLog = flag.Int("crowd-log", 48, "size in MiB of the log that a crowd tails")

// slowPattern has no literal to look for, and more states than a DFA is given room for.
const slowPattern = `[a-m].{24}[n-z]\W{9}`

// greedyCalls has the reporter make n calls at once, again and again until the test
// ends. It returns once most of them are in the service.
func (w *world) greedyCalls(n int, tool string, args stack.Args) {
	ctx, stop := context.WithCancel(w.t.Context())
	session := w.connect(reporterToken)
	var calls sync.WaitGroup
	w.t.Cleanup(func() {
		stop()
		calls.Wait()
	})
	for range n {
		calls.Go(func() {
			for ctx.Err() == nil {
				_, _ = session.Call(ctx, tool, args)
			}
		})
	}
	eventually(w.t, "the greedy calls are under way", func() bool { return metric(w.t, w.MCP, "artifact_proxy_tool_calls_in_flight") > float64(n/2) })
}

func TestCrowdOfTailsFetchesTheLogOnce(t *testing.T) {
	log := fixture.LogBytes(1, *crowdLog*mib)
	archive := fixture.Zip(fixture.File{Name: logName, Data: log})
	w := deploy(t, patientService...)
	job, greedy := w.upload(archive), w.connect(reporterToken)
	var crowd errgroup.Group
	for range 100 {
		crowd.Go(func() error {
			r, err := w.try(t.Context(), greedy, "get_artifact_file", file(job, logName, "tail_lines", 50, "byte_limit", mib))
			if err == nil && r.Content != string(fixture.LastLines(log, 50)) {
				return fmt.Errorf("the tail is %.100q", r.Content)
			}
			return err
		})
	}
	eventually(t, "the log is being fetched", func() bool { return w.bucket.BytesSent() > 2*mib })
	w.wantNewcomerServed()
	check(t, crowd.Wait())
	w.wantCost("the crowd", anyNumber, int64(len(archive))+3*mib)
	w.wantFile(file(job, logName, "byte_offset", len(log)/2, "byte_limit", 1000), log[len(log)/2:][:1000])
	w.wantCost("a later window", 1, mib)
	wantPeakUnder(t, w.Proxy, 1024*mib)
}

func TestSlowSearchesHarmNobodyElse(t *testing.T) {
	const memory = 256 * mib
	member := fixture.Gzip(bytes.Repeat(fixture.LogBytes(1, 4<<10), 4<<10))
	for name, data := range map[string][]byte{
		"a log of 15 MiB":             fixture.LogBytes(1, 15*mib),
		"a gzip file that holds 2GiB": bytes.Repeat(member, 128),
	} {
		t.Run(name, func(t *testing.T) {
			w := deploy(t, append([]string{fmt.Sprint("--max-memory=", memory)}, patientService...)...)
			w.greedyCalls(64, "search_artifact_files", inJob(w.upload(fixture.Zip(fixture.File{Name: logName, Data: data})), "pattern", slowPattern))
			w.wantNewcomerServed()
			wantPeakUnder(t, w.Proxy, 2*memory)
		})
	}
}

func TestCostlyRulesGlobsAndPathsHarmNobodyElse(t *testing.T) {
	const costlyProject = projectID + 1
	long := strings.Repeat("z", 4000)
	for name, tt := range map[string]struct {
		tool, parameter, value string
		rules                  []string
	}{
		"rule":         {"get_artifact_file", "artifact_path", long, []string{"*" + strings.Repeat("?", 1000) + "[b]"}},
		"missing path": {"get_artifact_file", "artifact_path", long, nil},
		"glob":         {"search_artifact_files", "glob", "**" + strings.Repeat("*?", 250) + "[b]", nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := deploy(t, patientService...)
			w.gitlab.AddProject(fakegitlab.Project{
				ID: costlyProject, Path: "group/costly", Members: fakegitlab.Members{"reporter": fakegitlab.Reporter}, Rules: tt.rules,
			})
			job := w.lastJob.Add(1)
			w.gitlab.AddJob(fakegitlab.Job{ID: job, ProjectID: costlyProject, Archive: bucket.Bytes(files200k().zip)})
			args := stack.Args{"project_id": costlyProject, "job_id": job, tt.parameter: tt.value}
			if tt.parameter == "glob" {
				args["pattern"] = "x"
			}
			w.greedyCalls(16, tt.tool, args)
			w.wantNewcomerServed()
		})
	}
}

func TestUnreadStreamsHarmNobodyElse(t *testing.T) {
	streams := 250
	if stack.Race {
		streams = 20
	}
	w := deploy(t, patientService...)
	w.bucket.Put("a.zip", bucket.Bytes(logZip()))
	conn, err := stack.Dial(w.Proxy.Address)
	check(t, err)
	defer conn.Close()
	req := &pb.ReadEntryRequest{Source: &pb.Source{Url: w.bucket.SignedURL("a.zip"), Size: int64(len(logZip())), Version: "1"}, Path: logName}
	var first grpc.ServerStreamingClient[pb.ReadEntryResponse]
	for i := range streams {
		stream, err := pb.NewArchiveServiceClient(conn).ReadEntry(t.Context(), req)
		check(t, err)
		if i == 0 {
			first = stream
			_, err = stream.Header() // It has begun before the others.
			check(t, err)
		}
	}
	eventually(t, "all streams are in the service", func() bool { return w.rpcsInFlight() == streams })
	w.wantNewcomerServed()

	var got []byte
	for err == nil {
		var piece *pb.ReadEntryResponse
		piece, err = first.Recv()
		got = append(got, piece.GetData()...)
	}
	if !errors.Is(err, io.EOF) || !bytes.Equal(got, testLog()) {
		t.Errorf("reading on gave %d bytes, %v", len(got), err)
	}
	wantPeakUnder(t, w.Proxy, 1024*mib)
}

func TestPausedPagersHarmNobodyElse(t *testing.T) {
	w := deploy(t, append([]string{"--max-memory=128MiB"}, patientService...)...)
	url := w.gitlab.JobURL(w.upload(logZip()))
	var pagers []func() error
	for range 4 {
		grep := w.bin.Command("artifact", []string{stack.SecretEnv, "GITLAB_URL=" + w.gitlab.URL, "GITLAB_TOKEN=" + reporterToken},
			"grep", "--proxy", w.Proxy.Address, ".", url, logName)
		out, err := grep.StdoutPipe()
		check(t, err)
		check(t, grep.Start())
		t.Cleanup(func() { _ = grep.Process.Kill() })
		lines := bufio.NewScanner(out)
		lines.Scan()
		pagers = append(pagers, func() error {
			n := 1
			for lines.Scan() {
				n++
			}
			if want := bytes.Count(testLog(), []byte("\n")); n != want {
				return fmt.Errorf("a paused grep gave %d lines of %d", n, want)
			}
			return grep.Wait()
		})
	}
	w.wantNewcomerServed()
	check(t, pagers[0]())
	wantPeakUnder(t, w.Proxy, 256*mib)
}
