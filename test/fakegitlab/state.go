package fakegitlab

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

type mergeRequestKey struct{ project, iid int64 }

// AddToken adds or replaces a token.
func (s *Server) AddToken(t Token) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.Scopes == nil {
		t.Scopes = []string{"read_api"}
	}
	s.tokens[t.Secret] = &t
}

// AddProject adds or replaces a project.
func (s *Server) AddProject(p Project) {
	s.mu.Lock()
	defer s.mu.Unlock()
	members := Members{}
	maps.Copy(members, p.Members)
	p.Members, p.DefaultBranch = members, cmp.Or(p.DefaultBranch, "main")
	s.projects[p.ID] = &p
}

// AddJob adds or replaces a job of an existing project, and uploads its artifacts.
func (s *Server) AddJob(j Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	existing(s.projects, j.ProjectID)
	j.Name, j.Stage, j.Status = cmp.Or(j.Name, "test"), cmp.Or(j.Stage, "test"), cmp.Or(j.Status, "success")
	s.jobs[j.ID] = &j
	s.upload(&j)
}

// AddPipeline adds or replaces a pipeline of an existing project.
func (s *Server) AddPipeline(p Pipeline) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pipelines[p.ID] = s.withDefaults(p)
}

func (s *Server) withDefaults(p Pipeline) *Pipeline {
	p.Ref = cmp.Or(p.Ref, existing(s.projects, p.ProjectID).DefaultBranch)
	p.Status, p.Source = cmp.Or(p.Status, "success"), cmp.Or(p.Source, "push")
	return &p
}

// AddMergeRequest adds or replaces a merge request.
func (s *Server) AddMergeRequest(m MergeRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m.SourceProjectID, m.SourceBranch = cmp.Or(m.SourceProjectID, m.ProjectID), cmp.Or(m.SourceBranch, "feature")
	m.State = cmp.Or(m.State, "opened")
	s.mergeRequests[mergeRequestKey{m.ProjectID, m.IID}] = m
}

// UpdateToken changes a token for all later requests. Like the other Update
// methods, it runs change under the Server's lock, so change must not call the Server.
func (s *Server) UpdateToken(secret string, change func(*Token)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(existing(s.tokens, secret))
}

// UpdateProject changes a project for all later requests.
func (s *Server) UpdateProject(id int64, change func(*Project)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(existing(s.projects, id))
}

// UpdateJob changes a job for all later requests. Artifacts whose content is
// unchanged keep their validators.
func (s *Server) UpdateJob(id int64, change func(*Job)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := existing(s.jobs, id)
	change(j)
	s.upload(j)
}

// JobURL returns the address of a job's web page.
func (s *Server) JobURL(id int64) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.webURL(existing(s.jobs, id).ProjectID, "jobs", id)
}

// ArchiveKey returns the key of a job's archive in the bucket.
func (s *Server) ArchiveKey(jobID int64) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return objectKey(existing(s.jobs, jobID), archiveType)
}

func (s *Server) webURL(projectID int64, collection string, id int64) string {
	return fmt.Sprintf("%s/%s/-/%s/%d", s.opts.ExternalURL, existing(s.projects, projectID).Path, collection, id)
}

func existing[K comparable, V any](m map[K]*V, key K) *V {
	v, found := m[key]
	if !found {
		panic(fmt.Sprintf("fakegitlab: %T %v was never added", v, key))
	}
	return v
}

// newestFirst returns the records that keep accepts, by falling id.
func newestFirst[V any](m map[int64]*V, keep func(*V) bool) (kept []*V) {
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(m))) {
		if keep(m[id]) {
			kept = append(kept, m[id])
		}
	}
	return kept
}
