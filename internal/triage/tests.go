package triage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/junit"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// reportName is the name under which exclusion rules apply to GitLab's test report.
const reportName = "junit.xml"

// filesAtOnce is how many of a job's JUnit files are read side by side.
const filesAtOnce = 4

// A testPage is the tests of a job that a page may show.
type testPage struct {
	from  Part
	total int
	page  []Test
	notes []string
}

// A foundTest has its attachments as written, and the file that they may be relative to.
type foundTest struct {
	junit.Failure
	report string
}

// readTests keeps to the source of the earlier pages, as each has its own order.
func (r *jobReader) readTests(ctx context.Context) (tests testPage) {
	var found []foundTest
	if _, stored := r.job.Artifact("junit"); !r.task.fromFiles && (stored || r.task.continues()) {
		var err error
		if found, tests, err = r.readReport(ctx); err != nil {
			r.miss(TestReport, err)
		}
	}
	if tests.from == "" && (r.task.fromFiles || !r.task.continues()) {
		if grant := r.grant(); grant != nil {
			found, tests = r.readJUnitFiles(ctx, grant)
		}
	}
	lost := 0
	for _, test := range found {
		attachments := r.findAttachments(ctx, test)
		lost += len(test.Attachments) - len(attachments)
		tests.page = append(tests.page, Test{
			Name: shorten(test.Name, maxName), Classname: shorten(test.Classname, maxName), File: shorten(test.File, maxName),
			Message: tidyMessage(test.Message), Attachments: attachments,
		})
	}
	if lost > 0 {
		tests.notes = append(tests.notes, "Attachments are left out that could not be found in the job's archive, or may not be read.")
	}
	return tests
}

func (r *jobReader) readReport(ctx context.Context) (found []foundTest, tests testPage, err error) {
	if excluded, err := r.Grants.Excludes(ctx, r.job, reportName); err != nil {
		return nil, tests, err
	} else if excluded {
		return nil, tests, errors.New("'" + reportName + "' is excluded from AI context by this project's settings")
	}
	ctx, cancel := withHalfTheTime(ctx)
	defer cancel()
	report, err := r.reports.FailedTests(ctx, r.job, r.task.shown)
	if err != nil {
		return nil, tests, err
	}
	tests = testPage{from: TestReport, total: report.Total}
	if report.SharedBy > 0 {
		tests.notes = []string{fmt.Sprintf("The tests are those of %d parallel jobs, which GitLab does not tell apart.", report.SharedBy)}
	}
	for _, t := range report.Tests[:min(len(report.Tests), r.wanted)] {
		// GitLab names only the first attachment, but its message may hold the marks of all.
		attachments := junit.Attachments(t.Message)
		if len(attachments) == 0 && t.Attachment != "" {
			attachments = []string{t.Attachment}
		}
		found = append(found, foundTest{Failure: junit.Failure{Name: t.Name, Classname: t.Classname, File: t.File, Message: t.Message, Attachments: attachments}})
	}
	return found, tests, nil
}

// readJUnitFiles counts the failures in all of the archive's reports, and keeps those of this page.
func (r *jobReader) readJUnitFiles(ctx context.Context, grant *authz.Grant) (found []foundTest, tests testPage) {
	var (
		unread   int
		firstErr error
	)
	for paths := range slices.Chunk(r.findJUnitFiles(ctx, grant), filesAtOnce) {
		files := make([]junitFile, len(paths))
		var wg sync.WaitGroup
		for i, path := range paths {
			files[i] = junitFile{path: path, skip: r.task.shown - tests.total, wanted: r.wanted - len(found)}
			wg.Go(func() { r.readJUnitFile(ctx, grant, &files[i]) })
		}
		wg.Wait()
		for _, file := range files {
			// If the files before it had failures, the wrong ones were skipped.
			if skip := r.task.shown - tests.total; file.skip > 0 && skip != file.skip && skip < file.total && len(found) < r.wanted {
				file = junitFile{path: file.path, skip: skip, wanted: r.wanted - len(found)}
				r.readJUnitFile(ctx, grant, &file)
			}
			found = append(found, file.found[:min(len(file.found), r.wanted-len(found))]...)
			tests.total += file.total
			if file.err != nil && !errors.Is(file.err, junit.ErrNotReport) {
				if unread++; unread == 1 {
					firstErr = fmt.Errorf("%s: %w", shorten(file.path, maxName), file.err)
				}
			}
		}
	}
	if unread > 0 {
		r.miss(JUnitFiles, fmt.Errorf("%d file(s) were not read to the end, so tests may be missing; %w", unread, firstErr))
	}
	if tests.total > 0 {
		tests.from = JUnitFiles
	}
	return found, tests
}

// findJUnitFiles returns the XML files that may tell of a failure, in the
// archive's order. One search spares reading a thousand that do not.
func (r *jobReader) findJUnitFiles(ctx context.Context, grant *authz.Grant) (paths []string) {
	ctx, cancel := withHalfTheTime(ctx)
	defer cancel()
	query := &pb.SearchRequest{Pattern: `<(?:failure|error)\b`, Glob: "**/*.{xml,XML,junit}", FirstMatchOnly: true}
	summary, err := r.Archives.SearchAll(ctx, grant, query, func(next *pb.SearchResponse) error {
		for _, m := range next.GetMatches() {
			paths = append(paths, m.GetPath())
		}
		return nil
	})
	if err != nil {
		r.miss(JUnitFiles, err)
	}
	for _, s := range summary.GetSkipped() {
		why := "could not be read"
		if s.GetReason() == pb.SkipReason_SKIP_REASON_EXCLUDED {
			why = "are excluded from AI context by this project's settings"
		} else if s.GetReason() == pb.SkipReason_SKIP_REASON_LONG_LINE {
			continue // It was searched in pieces, in which a short pattern is found.
		}
		r.miss(JUnitFiles, fmt.Errorf("%d XML file(s) %s: %s", s.GetFiles(), why, strings.Join(s.GetExamples(), ", ")))
	}
	return paths
}

// A junitFile is read for its count of failures, and for those wanted after the first skip.
type junitFile struct {
	path         string
	skip, wanted int

	total int
	found []foundTest
	err   error
}

func (r *jobReader) readJUnitFile(ctx context.Context, grant *authz.Grant, file *junitFile) {
	release, err := r.Budget.Reserve(ctx, junit.Memory+int64(file.wanted)*maxRawMessage)
	if file.err = err; err != nil {
		return
	}
	defer release()
	ctx, cancel := context.WithCancel(ctx)
	content, sink := io.Pipe()
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		sink.CloseWithError(r.Archives.Copy(ctx, sink, grant, client.CopyQuery{Path: file.path}))
	}()
	file.err = junit.Read(content, func(f junit.Failure) {
		if file.total++; file.total > file.skip && len(file.found) < file.wanted {
			file.found = append(file.found, foundTest{f, file.path})
		}
	})
	cancel()
	content.Close()
	<-copied
}
