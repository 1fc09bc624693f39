package main

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

// cause ends each job's log.
const cause = "FATAL: the database refused the connection"

func failedJobs(b *bench) (err error) {
	s, err := b.startMCP()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if err := failures(b, s); err != nil {
		return err
	}
	// These are GitLab Runner's default cap, and gitlab.com's.
	for _, units := range []int{4, 100} {
		log := b.jobLog(units * b.unit)
		url, size := b.gitlab.JobURL(b.failedJob(fakegitlab.Job{Log: log})), binarySize(log.Size())
		err := b.compare(step{name: "`get_job_log`, the tail of " + size}.summarised("", viaMCP),
			b.toolFinding(s, "get_job_log", func() stack.Args { return stack.Args{"url": url} }, cause, 1))
		if err != nil {
			return err
		}
		err = b.compare(step{name: "`get_job_log`, a search of " + size},
			b.toolFinding(s, "get_job_log", func() stack.Args { return stack.Args{"url": url, "pattern": "database refused"} }, cause, 1))
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) jobLog(size int) bucket.Bytes {
	return append(fixture.LogBytes(b.seed, size-len(cause)-1), cause+"\n"...)
}

func (b *bench) failedJob(j fakegitlab.Job) int64 {
	b.lastJob++
	j.ID, j.ProjectID, j.Status = b.lastJob, projectID, "failed"
	b.gitlab.AddJob(j)
	return j.ID
}

// failures asks about a new pipeline in each run.
func failures(b *bench, s *stack.Stack) error {
	const (
		jobs, distance = 5, 100 * time.Millisecond
		report         = `<testsuite><testcase classname="db" name="connects %d"><failure>no connection</failure></testcase></testsuite>`
	)
	b.gitlab.Intercept(func(*http.Request) http.Handler {
		time.Sleep(distance)
		return nil
	})
	defer b.gitlab.Intercept(nil)
	log := b.jobLog(b.unit)
	st := step{name: fmt.Sprintf("`get_pipeline_failures`: %d jobs with logs, tests and archives, GitLab %s ms away", jobs, millis(distance))}
	return b.compare(st.summarised("", viaMCP), b.toolFinding(s, "get_pipeline_failures", func() stack.Args {
		id := pipelineID + 1 + b.lastJob
		b.gitlab.AddPipeline(fakegitlab.Pipeline{ID: id, ProjectID: projectID, Status: "failed"})
		for i := range jobs {
			b.failedJob(fakegitlab.Job{
				PipelineID: id, Name: fmt.Sprint("test-", i), Log: log, Archive: b.warmUp.zip,
				Reports: []fakegitlab.Report{fakegitlab.JUnit(fmt.Sprintf(report, i))},
			})
		}
		return stack.Args{"project_id": projectID, "pipeline_id": id}
	}, cause, jobs))
}

// toolFinding calls a tool whose result must hold a phrase so many times.
func (b *bench) toolFinding(s *stack.Stack, tool string, prepare func() stack.Args, phrase string, times int) contender {
	return contender{viaMCP, func(int) func(*trial) error {
		args := prepare()
		return func(t *trial) error {
			text, err := s.Call(b.ctx, tool, args)
			t.stop()
			if found := strings.Count(text, phrase); err == nil && found != times {
				return fmt.Errorf("wrong answer: it holds %q %d times, want %d: %.1000s", phrase, found, times, text)
			}
			return err
		}
	}, processPeak(s.MCP)}
}
