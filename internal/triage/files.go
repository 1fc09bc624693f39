package triage

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

const (
	// maxFiles are suggested of a job, and at most filesPerKind with one directory and suffix.
	maxFiles, filesPerKind = 5, 2
	// listedFiles is how many names are looked at for each of fileGlobs.
	listedFiles = 1000
)

// fileGlobs after the first are for an archive too large to list whole.
var fileGlobs = []string{"", "**/*.{log,log.gz,out,err}", "**/*{fail,Fail,FAIL,error,Error,crash}*.{png,jpg,txt,log,md,json}"}

var (
	tellsOfFailure = regexp.MustCompile(`(?i)fail|error|stderr|crash|panic|diff\b`)
	isLog          = regexp.MustCompile(`(?i)\.(log|out|err)(\.\w+)?$`)
	isReadable     = regexp.MustCompile(`(?i)\.(txt|md|json|jsonl|xml|diff|patch|png|jpe?g|webp)$|\btrace\.zip$`)
)

// listFiles returns the archive's files that may be worth opening.
func (r *jobReader) listFiles(ctx context.Context) (files []File) {
	grant := r.grant()
	if grant == nil {
		return nil
	}
	for i, pattern := range fileGlobs {
		listed, more, err := r.list(ctx, grant, pattern)
		if err != nil {
			r.miss(Archive, err)
		}
		if files = append(files, listed...); i == 0 && !more {
			break
		}
	}
	return files
}

// list returns the first files that match pattern and that the caller can read.
func (r *jobReader) list(ctx context.Context, grant *authz.Grant, pattern string) (files []File, more bool, err error) {
	listing, err := r.Archives.List(ctx, grant, client.ListQuery{Glob: pattern, Limit: listedFiles})
	for _, e := range listing.GetEntries() {
		readable := e.GetType() == pb.EntryType_ENTRY_TYPE_FILE && e.GetUnreadable() == "" && e.GetSize() > 0 && text.JSONLen(e.GetPath()) <= maxPath
		if readable && ctx.Err() == nil && !grant.Excludes(e.GetPath()) {
			files = append(files, File{e.GetPath(), e.GetSize()})
		}
	}
	return files, listing.GetNextCursor() != "", err
}

// bestFiles picks files by their names, and by whether the log's excerpt names them.
func bestFiles(files []File, excerpt string) (best []File) {
	worth := map[string]int{}
	for _, f := range files {
		n := 0
		switch {
		case isLog.MatchString(f.Path):
			n = 3
		case isReadable.MatchString(f.Path):
			n = 1
		}
		if n > 0 && tellsOfFailure.MatchString(f.Path) {
			n += 3
		}
		if path.Ext(f.Path) != "" && strings.Contains(excerpt, f.Path) {
			n += 4
		}
		worth[f.Path] = n
	}
	slices.SortFunc(files, func(a, b File) int {
		return cmp.Or(worth[b.Path]-worth[a.Path], strings.Count(a.Path, "/")-strings.Count(b.Path, "/"), cmp.Compare(b.Size, a.Size), cmp.Compare(a.Path, b.Path))
	})
	kinds := map[string]int{}
	for _, f := range slices.Compact(files) {
		if worth[f.Path] == 0 && worth[files[0].Path] > 0 {
			break
		}
		kind := path.Dir(f.Path) + "/" + path.Ext(f.Path)
		if kinds[kind]++; kinds[kind] <= filesPerKind && len(best) < maxFiles {
			best = append(best, f)
		}
	}
	return best
}
