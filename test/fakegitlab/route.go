package fakegitlab

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A route is a REST endpoint and who may call it.
type route struct {
	pattern *regexp.Regexp
	handle  func(*call) http.Handler

	permission string   // that a fine-grained token needs
	scopes     []string // that suffice, besides api and read_api
	anyScope   bool
	signedIn   bool // refuses anonymous callers
	jobToken   bool // takes job tokens
}

// A call is one request being decided. Its handlers run under the Server's lock
// and return an answer, which is sent after the lock is released.
type call struct {
	*Server
	Request
	path    string            // escaped, without the relative root
	params  map[string]string // from the path, decoded
	token   *Token            // nil for an anonymous caller
	project *Project
}

// routes returns the REST API, first match first. In a pattern, :name is one
// segment and *name is the rest.
func routes() []route {
	at := func(pattern string) *regexp.Regexp {
		pattern = regexp.MustCompile(`:(\w+)`).ReplaceAllString(pattern, `(?P<$1>[^/]+)`)
		pattern = regexp.MustCompile(`\*(\w+)`).ReplaceAllString(pattern, `(?P<$1>.+)`)
		return regexp.MustCompile("^/api/v4/" + pattern + "/?$")
	}
	const (
		job      = "projects/:id/jobs/:job_id"
		pipeline = "projects/:id/pipelines/:pipeline_id"
		merge    = "projects/:id/merge_requests/:merge_request_iid"
		file     = "projects/:id/repository/files/:file_path"
	)
	user, repository := []string{"read_user"}, []string{"read_repository"}
	return []route{
		{pattern: at("(metadata|version)"), handle: (*call).metadata, permission: "read_metadata", scopes: user, signedIn: true},
		{pattern: at("user"), handle: (*call).currentUser, permission: "read_user", scopes: user, signedIn: true},
		{pattern: at("personal_access_tokens/self"), handle: (*call).currentToken, anyScope: true, signedIn: true},
		{pattern: at("job"), handle: (*call).currentJob, signedIn: true, jobToken: true},
		{pattern: at("projects/:id"), handle: (*call).showProject, permission: "read_project"},

		{pattern: at(job), handle: (*call).showJob, permission: "read_job", signedIn: true},
		{pattern: at(job + "/trace"), handle: (*call).trace, permission: "read_job", scopes: []string{"ai_workflows"}, signedIn: true},
		{pattern: at(job + "/artifacts"), handle: (*call).download, permission: "download_job_artifact", jobToken: true},
		{pattern: at(job + "/artifacts/tree"), handle: (*call).tree, permission: "download_job_artifact", jobToken: true},
		{pattern: at(job + "/artifacts/*artifact_path"), handle: (*call).singleFile, permission: "download_job_artifact", jobToken: true},

		{pattern: at("projects/:id/pipelines"), handle: (*call).listPipelines, permission: "read_pipeline"},
		{pattern: at("projects/:id/pipelines/latest"), handle: (*call).latestPipeline, permission: "read_pipeline"},
		{pattern: at(pipeline), handle: (*call).showPipeline, permission: "read_pipeline"},
		{pattern: at(pipeline + "/jobs"), handle: (*call).pipelineJobs, permission: "read_pipeline_job", jobToken: true},
		{pattern: at(pipeline + "/bridges"), handle: (*call).pipelineBridges, permission: "read_pipeline_bridge"},
		{pattern: at(pipeline + "/test_report"), handle: (*call).testReport, permission: "read_pipeline_test_report"},
		{pattern: at(pipeline + "/test_report_summary"), handle: (*call).testReportSummary, permission: "read_pipeline_test_report_summary"},
		{pattern: at("projects/:id/merge_requests"), handle: (*call).listMergeRequests, permission: "read_merge_request"},
		{pattern: at(merge), handle: (*call).showMergeRequest, permission: "read_merge_request"},
		{pattern: at(merge + "/pipelines"), handle: (*call).mergeRequestPipelines, permission: "read_merge_request_pipeline"},

		{pattern: at(file), handle: (*call).fileJSON, permission: "read_repository_file", scopes: repository},
		{pattern: at(file + "/raw"), handle: (*call).fileRaw, permission: "read_repository_file", scopes: repository, jobToken: true},
	}
}

func (s *Server) decide(r Request) http.Handler {
	s.mu.Lock()
	defer s.mu.Unlock()

	path, underRoot := strings.CutPrefix(r.Path, s.opts.Root)
	c := &call{Server: s, Request: r, path: path, params: map[string]string{}}
	if answer := c.oauthRoute(); underRoot && answer != nil {
		return answer
	}
	if !underRoot || !strings.HasPrefix(path, "/api/") {
		return Answer(http.StatusNotFound, "text/html; charset=utf-8", "<!DOCTYPE html>\n<html><body><h1>404</h1></body></html>\n")
	}
	if path == "/api/graphql" && r.Method == http.MethodPost {
		return c.graphQL()
	}
	for _, rt := range s.routes {
		match := rt.pattern.FindStringSubmatch(path)
		if match == nil || r.Method != http.MethodGet && r.Method != http.MethodHead {
			continue
		}
		for i, name := range rt.pattern.SubexpNames() {
			c.params[name], _ = url.PathUnescape(match[i]) // net/http has checked the escapes
		}
		return c.run(rt)
	}
	return jsonAnswer(http.StatusNotFound, object{"error": "404 Not Found"})
}

// run makes the checks that all routes share, in GitLab's order.
func (c *call) run(rt route) http.Handler {
	for _, name := range []string{"job_id", "pipeline_id", "merge_request_iid"} {
		if value, given := c.params[name]; given && strings.Trim(value, "0123456789") != "" {
			return badParameter(name + " is invalid")
		}
	}
	if refusal := c.authenticate(rt); refusal != nil {
		return refusal
	}
	if id, given := c.params["id"]; given {
		if refusal := c.findProject(id); refusal != nil {
			return refusal
		}
	}
	if refusal := c.checkPermission(rt); refusal != nil {
		return refusal
	}
	return rt.handle(c)
}

// number returns a path parameter that run has checked. One that overflows finds nothing.
func (c *call) number(name string) int64 {
	n, _ := strconv.ParseInt(c.params[name], 10, 64)
	return n
}

func (c *call) findProject(id string) http.Handler {
	named := func(path string) bool { return strings.Contains(id, "/") && strings.EqualFold(path, id) }
	found := newestFirst(c.projects, func(p *Project) bool { return decimal(p.ID) == id || named(p.Path) })
	moved := len(found) == 0
	if moved {
		found = newestFirst(c.projects, func(p *Project) bool { return slices.ContainsFunc(p.OldPaths, named) })
	}
	if len(found) == 0 || !c.readsProject(found[0]) {
		if c.hasToken(FineGrained) {
			return notFound("Not Found") // the same as for a job with no archive
		}
		return notFound("Project Not Found")
	}
	c.project = found[0]
	if refusal := c.checkJobTokenScope(); refusal != nil || !moved {
		return refusal
	}

	if c.Method != http.MethodGet {
		return jsonAnswer(http.StatusMethodNotAllowed, object{"message": "Non GET methods are not allowed for moved projects"})
	}
	const idSegment = 4 // in /api/v4/projects/:id
	segments := strings.Split(c.path, "/")
	segments[idSegment] = decimal(c.project.ID)
	location := c.opts.ExternalURL + strings.Join(segments, "/")
	if len(c.Query) > 0 {
		location += "?" + c.Query.Encode()
	}
	return Answer(http.StatusMovedPermanently, "text/plain", "This resource has been moved permanently to "+location+".", "Location", location)
}
