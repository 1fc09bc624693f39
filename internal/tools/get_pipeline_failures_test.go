package tools_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/triage"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

const (
	getFailures = "get_pipeline_failures"
	redPipeline = 200
)

func red() args { return args{"project_id": projectID, "pipeline_id": redPipeline} }

// newRedWorld has a failed pipeline of these jobs. By default each has failed, and has a log.
func newRedWorld(t *testing.T, jobs []fakegitlab.Job, changes ...func(*setup)) *world {
	w := newWorld(t, nil, changes...)
	w.AddPipeline(fakegitlab.Pipeline{ID: redPipeline, ProjectID: projectID, Status: "failed"})
	for i, j := range jobs {
		j.ID, j.ProjectID, j.Name = int64(11+i), projectID, fmt.Sprint("job", 11+i)
		if j.PipelineID == 0 {
			j.PipelineID = redPipeline
		}
		if j.Status == "" {
			j.Status = "failed"
		}
		if j.Log == nil && !j.Trigger {
			j.Log = bucket.Bytes([]byte(fixture.JobLog("make", "fatal: cause of "+j.Name+"\n", 1)))
		}
		w.AddJob(j)
	}
	return w
}

// failedTests returns a JUnit file with n failures, named prefix and a number.
func failedTests(prefix string, n int, message string) string {
	return "<testsuite><testcase name='passes'/>" + repeated("<testcase name='"+prefix+"%d'><failure>"+message+"</failure></testcase>", n) + "</testsuite>"
}

func reportOf(files ...string) []fakegitlab.Report {
	return []fakegitlab.Report{fakegitlab.JUnit(files...)}
}
func zipOf(files ...fixture.File) bucket.Object { return bucket.Bytes(fixture.Zip(files...)) }

func gaps(j triage.Job) string { return fmt.Sprint(j.Unreadable) }

func TestFailuresOfAPipeline(t *testing.T) {
	w := newRedWorld(t, []fakegitlab.Job{
		{AllowFailure: true},
		{Reports: reportOf(failedTests("r", 2, "want 1"))},
		{Archive: zipOf(textFile("out/a.xml", failedTests("f", 1, "&#27;[31mred\n\n"+repeated("\tat frame%d", 50)+"Caused by: disk")),
			textFile("lint.xml", "<checkstyle><error/></checkstyle>"), textFile("app.bin", "x"), textFile("logs/server.log", "x"))},
		{Trigger: true, Downstream: 201},
		{PipelineID: 201},
		{Trigger: true, FailureReason: "downstream_pipeline_creation_failed"},
		{Status: "success"},
		{Status: "running"},
		{Retried: true},
	})
	w.AddPipeline(fakegitlab.Pipeline{ID: 201, ProjectID: projectID, Status: "failed", Source: "parent_pipeline"})
	w.AddMergeRequest(fakegitlab.MergeRequest{ProjectID: projectID, IID: 3, HeadPipeline: redPipeline})

	got := getPage[triage.Report](w, getFailures, red())
	var ids []int64
	for _, j := range got.Jobs {
		ids = append(ids, j.ID)
		equal(t, j.Unreadable, nil)
	}
	equal(t, ids, []int64{12, 13, 15, 16, 11})
	holds(t, fmt.Sprint(got.Notes), "1 job(s) are still running")
	holds(t, got.Jobs[0].LogExcerpt, "5: $ make\n6: fatal: cause of job12\n8: ERROR: Job failed: exit code 1\n")
	equal(t, got.Jobs[0].FailedTests, []triage.Test{{Name: "r1", Message: "want 1"}, {Name: "r2", Message: "want 1"}})
	equal(t, got.Jobs[1].FailedTests, []triage.Test{{Name: "f1", Message: "red\n" + repeated("\tat frame%d", 5) + "\t…\nCaused by: disk"}})
	equal(t, got.Jobs[1].Files[0].Path, "logs/server.log")
	equal(t, got.Jobs[2].PipelineID, 201)
	holds(t, fmt.Sprint(got.Jobs[3].Notes), "trigger job", "started no pipeline")

	equal(t, get[triage.Report](w, getFailures, args{"url": w.URL + "/group/app/-/merge_requests/3"}), got)
	equal(t, get[triage.Report](w, getFailures, args{"project_id": "group/app", "ref": "main"}), got)
	equal(t, get[triage.Report](w, getFailures, args{"url": w.JobURL(13)}).Jobs, got.Jobs[1:2])
	holds(t, w.text(getFailures, args{"url": w.JobURL(17)}), "has not failed")

	w.AddPipeline(fakegitlab.Pipeline{ID: 100, ProjectID: projectID})
	holds(t, w.text(getFailures, red().with(args{"pipeline_id": 100})), "No job has failed", `"jobs":[]`)
	w.AddPipeline(fakegitlab.Pipeline{ID: 300, ProjectID: projectID, Status: "failed", YAMLErrors: "jobs:a needs b"})
	holds(t, w.text(getFailures, red().with(args{"pipeline_id": 300})), "jobs:a needs b")
}

func TestAttachmentsArePathsInTheArchive(t *testing.T) {
	for written, want := range map[string][]string{
		"web/results/[a]/shot.png":                   {"web/results/[a]/shot.png"},
		"../results/[a]/shot.png":                    {"web/results/[a]/shot.png"},
		"/builds/group/app/web/results/[a]/shot.png": {"web/results/[a]/shot.png"},
		`results\b\shot.png`:                         {"web/results/b/shot.png"},
		"results/c/shot.png":                         nil,
		"shot.png":                                   nil,
	} {
		xml := "<testsuite><testcase name='a'><failure>no</failure><system-out>[[ATTACHMENT|" + written + "]]</system-out></testcase></testsuite>"
		archive := zipOf(textFile("web/reports/e2e.xml", xml), textFile("web/results/[a]/shot.png", "x"), textFile("web/results/b/shot.png", "x"))
		w := newRedWorld(t, []fakegitlab.Job{{Archive: archive}, {Archive: archive, Reports: reportOf(xml)}})
		for _, j := range get[triage.Report](w, getFailures, red()).Jobs {
			equal(t, j.FailedTests[0].Attachments, want)
			equal(t, len(j.Notes), 1-len(want))
		}
	}
}

func TestFiveFailedJobsCostAtMost30Requests(t *testing.T) {
	xml := failedTests("t", 3, "no")
	files := []fixture.File{textFile("a.log", "x")}
	for i := range 40 {
		files = append(files, textFile(fmt.Sprintf("reports/TEST-%d.xml", i), failedTests(fmt.Sprint(i, "-"), i%2, "no")))
	}
	// The reports lie far from the directory, so they are fetched by themselves.
	archive := zipOf(append(files, fixture.File{Name: "image.bin", Data: fixture.Random(1, 5<<20)})...)
	for name, tt := range map[string]struct {
		job   fakegitlab.Job
		token fakegitlab.Token
	}{
		"reports":          {job: fakegitlab.Job{Reports: reportOf(xml)}},
		"files":            {},
		"files on disk":    {job: fakegitlab.Job{Storage: fakegitlab.Local}},
		"reports and disk": {job: fakegitlab.Job{Reports: reportOf(xml), Storage: fakegitlab.Local}},
		"a fine-grained token": {fakegitlab.Job{Reports: reportOf(xml)}, fakegitlab.Token{Kind: fakegitlab.FineGrained, Scopes: []string{
			"read_metadata", "read_project", "read_pipeline", "read_pipeline_job", "read_pipeline_bridge", "read_job", "download_job_artifact", "read_pipeline_test_report", "read_pipeline_test_report_summary",
		}}},
	} {
		t.Run(name, func(t *testing.T) {
			tt.job.Archive = archive
			w := newRedWorld(t, []fakegitlab.Job{tt.job, tt.job, tt.job, tt.job, tt.job},
				func(s *setup) { s.gitlab.Community = tt.token.Kind == fakegitlab.FineGrained })
			tt.token.Secret, tt.token.User = token, "dev"
			w.AddToken(tt.token)
			for _, j := range get[triage.Report](w, getFailures, red()).Jobs {
				equal(t, j.Unreadable, nil)
				equal(t, j.TotalFailedTests, map[triage.Part]int{triage.TestReport: 3, triage.JUnitFiles: 20}[j.TestsFrom])
				equal(t, len(j.FailedTests) >= 3, true)
			}
			if t.Log(len(w.Requests()), "requests"); len(w.Requests()) > 30 {
				t.Fail()
			}
		})
	}
}

func TestCursorReachesEveryJobAndTest(t *testing.T) {
	long := strings.Repeat(`"\`, 500)
	var noisy strings.Builder
	for i := range 200 {
		fmt.Fprintf(&noisy, "ERROR %c%c %s\n", 'a'+i%26, 'a'+i/26, long[:140])
	}
	log := bucket.Bytes([]byte(noisy.String()))
	var parts []fixture.File
	for i := range 7 {
		parts = append(parts, textFile(fmt.Sprint(i, ".xml"), failedTests(fmt.Sprint(i, "-"), 19, long)))
	}
	jobs := []fakegitlab.Job{{Log: log, Reports: reportOf(failedTests("r", 130, "no"))}, {Log: log, Archive: zipOf(parts...)}}
	for range 24 {
		jobs = append(jobs, fakegitlab.Job{Log: log, Reports: reportOf(failedTests("r", 3, long))})
	}
	w := newRedWorld(t, jobs)

	tests, totals := map[int64]map[string]bool{}, map[int64]int{}
	for page := (triage.Report{}); len(tests) == 0 || page.NextCursor != ""; {
		page = getPage[triage.Report](w, getFailures, red().with(args{"cursor": page.NextCursor}))
		for _, j := range page.Jobs {
			equal(t, j.Continued, tests[j.ID] != nil)
			equal(t, j.Continued, j.LogExcerpt == "")
			if !j.Continued {
				tests[j.ID], totals[j.ID] = map[string]bool{}, j.TotalFailedTests
			}
			for _, test := range j.FailedTests {
				equal(t, tests[j.ID][test.Name], false)
				tests[j.ID][test.Name] = true
			}
		}
	}
	equal(t, len(tests), len(jobs))
	equal(t, []int{totals[11], totals[12], totals[36]}, []int{130, 133, 3})
	for id, total := range totals {
		equal(t, len(tests[id]), total)
	}

	cursor := get[triage.Report](w, getFailures, red()).NextCursor
	for _, bad := range []string{"x", "-1-0", "99-0", cursor + ".99r1", cursor + ".0r-1", cursor + "."} {
		w.fails(getFailures, red().with(args{"cursor": bad}), "cursor is invalid")
	}
	w.AddJob(fakegitlab.Job{ID: 9, ProjectID: projectID, PipelineID: redPipeline, Status: "failed"})
	w.fails(getFailures, red().with(args{"cursor": cursor}), "have changed")
}

func TestPageHoldsTheLongestTexts(t *testing.T) {
	long := strings.Repeat(`"`, 190)
	files, marks := []fixture.File{}, ""
	for i := range 12 {
		name := fmt.Sprintf("%d/%s.log", i, long)
		files, marks = append(files, textFile(name, "x")), marks+"[[ATTACHMENT|"+name+"]]"
	}
	huge := strings.Repeat(long, 500)
	test := fmt.Sprintf("<testcase name='%s' classname='%[1]s' file='%[1]s'><error>%[1]s</error><system-out>%s</system-out></testcase>", huge, marks)
	j := fakegitlab.Job{Archive: zipOf(append(files, textFile("a.xml", "<testsuite>"+test+test+"</testsuite>"))...)}
	page := getPage[triage.Report](newRedWorld(t, []fakegitlab.Job{j, j, j, j, j}), getFailures, red())
	equal(t, page.NextCursor != "", true)
	for _, j := range page.Jobs {
		equal(t, len(j.FailedTests[0].Attachments), 10)
	}
}

func TestRulesCoverTests(t *testing.T) {
	w := newRedWorld(t, []fakegitlab.Job{{
		Reports: reportOf(failedTests("SECRET", 1, "no")),
		Archive: zipOf(textFile("private/a.xml", failedTests("SECRET", 1, "no")), textFile("private/a.log", "x"), textFile("b.xml", failedTests("open", 1, "no"))),
	}})
	w.setRules("junit.xml", "private/")
	lacks(t, w.text(getFailures, red()), "SECRET", "a.log")
	got := get[triage.Report](w, getFailures, red()).Jobs[0]
	holds(t, gaps(got), "test_report 'junit.xml' is excluded", "1 XML file(s) are excluded")
	equal(t, got.FailedTests, []triage.Test{{Name: "open1", Message: "no"}})

	w.Intercept(func(r *http.Request) http.Handler {
		if strings.HasSuffix(r.URL.Path, "/graphql") {
			return fakegitlab.Answer(http.StatusForbidden, "application/json", "{}")
		}
		return nil
	})
	got = get[triage.Report](w, getFailures, red()).Jobs[0]
	holds(t, gaps(got)+got.LogExcerpt, "rules could not be checked", "cause of job11")
	equal(t, len(got.FailedTests)+len(got.Files), 0)
}

func TestUnreadablePartsAreNamed(t *testing.T) {
	report, archive := reportOf(failedTests("t", 1, "no")), zipOf(textFile("a.xml", failedTests("t", 1, "no")))
	w := newRedWorld(t, []fakegitlab.Job{
		{Debug: true, Reports: report},
		{Archive: archive, Access: fakegitlab.AccessMaintainer},
		{ExpireAt: time.Now().Add(-time.Hour)},
		{Archive: bucket.Bytes([]byte("no zip")), Reports: reportOf("<testsuite")},
		{Archive: zipOf(textFile("a.xml", strings.TrimSuffix(failedTests("t", 2, "no"), "</testsuite>")))},
	})
	w.UpdateProject(projectID, func(p *fakegitlab.Project) { p.Members["dev"] = fakegitlab.Reporter })
	jobs := get[triage.Report](w, getFailures, red()).Jobs
	for i, want := range []string{"CI_DEBUG_TRACE", "archive this token may not download", "expired", "archive corrupt archive", "a.xml: its XML is cut short"} {
		holds(t, gaps(jobs[i]), want)
		equal(t, jobs[i].LogExcerpt != "", i > 0)
		equal(t, jobs[i].TotalFailedTests, []int{1, 0, 0, 0, 2}[i])
	}
}

func TestSlowAndRateLimitedPartsAreNamed(t *testing.T) {
	j := fakegitlab.Job{Reports: reportOf(failedTests("t", 1, "no"))}
	w := newRedWorld(t, []fakegitlab.Job{j, j, j}, func(s *setup) { s.callTimeout = 4 * time.Second })
	w.Intercept(func(r *http.Request) http.Handler {
		switch {
		case strings.HasSuffix(r.URL.Path, "/11/trace"):
			<-r.Context().Done()
		case strings.HasSuffix(r.URL.Path, "/12/trace"):
			return fakegitlab.RateLimited(60)
		}
		return nil
	})
	jobs := get[triage.Report](w, getFailures, red()).Jobs
	holds(t, gaps(jobs[0]), "log ", "in time")
	holds(t, gaps(jobs[1]), "rate limit")
	holds(t, jobs[2].LogExcerpt, "cause of job13")
	equal(t, jobs[0].TotalFailedTests+jobs[1].TotalFailedTests, 2)
}

func TestTokenRevokedMidwayFailsTheCall(t *testing.T) {
	w := newRedWorld(t, []fakegitlab.Job{{}})
	w.Intercept(func(r *http.Request) http.Handler {
		if strings.HasSuffix(r.URL.Path, "/trace") {
			w.UpdateToken(token, func(t *fakegitlab.Token) { t.Revoked = true })
		}
		return nil
	})
	w.fails(getFailures, red(), "revoked")
}

func TestRateLimitDoesNotSpoilACursor(t *testing.T) {
	jobs := append(make([]fakegitlab.Job, 2), fakegitlab.Job{Trigger: true, Downstream: 201})
	for range 6 {
		jobs = append(jobs, fakegitlab.Job{PipelineID: 201})
	}
	w := newRedWorld(t, jobs)
	w.AddPipeline(fakegitlab.Pipeline{ID: 201, ProjectID: projectID, Status: "failed", Source: "parent_pipeline"})
	next := red().with(args{"cursor": get[triage.Report](w, getFailures, red()).NextCursor})

	w.Intercept(func(r *http.Request) http.Handler {
		if strings.HasSuffix(r.URL.Path, "/201/jobs") {
			return fakegitlab.RateLimited(60)
		}
		return nil
	})
	w.fails(getFailures, next, "retry after 60 seconds")
	// Nothing is known of the child's jobs, which is not to say that none has failed.
	first := w.text(getFailures, red())
	holds(t, first, "partial", "call with its URL")
	lacks(t, first, "shows this token no failed job")

	w.Intercept(nil)
	equal(t, len(get[triage.Report](w, getFailures, next).Jobs), 3)
}

func TestOddAttachmentsAreNoFaultOfTheArchive(t *testing.T) {
	var tests string
	for i := range 10 {
		tests += "<testcase name='a'><failure>no</failure><system-out>"
		for k := range 2 {
			name := fmt.Sprint(i, "-", k)
			for _, written := range []string{strings.Repeat("[", 900) + name, "a.log!/" + name, name + "\nb.png", name + "/..", `x\..\` + name + "!/"} {
				tests += "[[ATTACHMENT|" + written + "]]"
			}
		}
		tests += "</system-out></testcase>"
	}
	w := newRedWorld(t, []fakegitlab.Job{{Archive: zipOf(textFile("a.xml", "<testsuite>"+tests+"</testsuite>"), textFile("a.log", "x"))}})
	got := getPage[triage.Report](w, getFailures, red()).Jobs[0]
	equal(t, got.Unreadable, nil)
	equal(t, len(got.FailedTests), 10)
	holds(t, fmt.Sprint(got.Notes), "Attachments are left out")
}

func TestAttachmentIsFoundAmongThousandsOfItsName(t *testing.T) {
	const want = "results/zz/shots/failed.png"
	files := []fixture.File{textFile(want, "x"),
		textFile("a.xml", "<testsuite><testcase name='a'><failure>no</failure><system-out>[[ATTACHMENT|"+want+"]]</system-out></testcase></testsuite>")}
	for i := range 1100 {
		files = append(files, textFile(fmt.Sprintf("results/%d/shots/failed.png", i), "x"))
	}
	w := newRedWorld(t, []fakegitlab.Job{{Archive: zipOf(files...)}})
	equal(t, get[triage.Report](w, getFailures, red()).Jobs[0].FailedTests[0].Attachments, []string{want})
}

func TestUnusualJUnitFilesAreNotPassedOver(t *testing.T) {
	w := newRedWorld(t, []fakegitlab.Job{
		{Archive: zipOf(textFile("a.xml", `<?xml version="1.0"?><testsuite name="killed`))},
		{Archive: zipOf(textFile("a.xml", `<testsuite name="setup"><error message="no database"/></testsuite>`))},
	})
	jobs := get[triage.Report](w, getFailures, red()).Jobs
	holds(t, gaps(jobs[0]), "a.xml: its XML is cut short")
	equal(t, jobs[1].FailedTests, []triage.Test{{Name: "setup", Message: "no database"}})
}

func TestTestsOfADamagedFileAreNotBelieved(t *testing.T) {
	// The checksum shows the damage only after the first pieces have been read.
	padded := strings.Replace(failedTests("WRONG", 1, "no"), "</testsuite>", strings.Repeat(" ", 3<<20)+"intact</testsuite>", 1)
	archive := fixture.Zip(fixture.File{Name: "a.xml", Data: []byte(padded), Method: fixture.Store}, textFile("b.xml", failedTests("right", 1, "no")))
	damaged := bucket.Bytes(bytes.Replace(archive, []byte("intact"), []byte("broken"), 1))
	got := get[triage.Report](newRedWorld(t, []fakegitlab.Job{{Archive: damaged}}), getFailures, red()).Jobs[0]
	holds(t, gaps(got), "could not be read to the end", "a.xml")
	equal(t, got.TotalFailedTests, 1)
	equal(t, got.FailedTests, []triage.Test{{Name: "right1", Message: "no"}})
}
