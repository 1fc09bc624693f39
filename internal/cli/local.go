package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/filestore"
)

// localURL stands for a local file in calls to the service, which would refuse
// the URLs of some real names, such as "%2e" and `a\..\b`.
const localURL = "file:///source"

// A localFile is a back end that reads the file at this resolved path, whatever
// the URL.
type localFile string

// Get implements [store.Backend].
func (f localFile) Get(ctx context.Context, req store.Request) (*store.Reply, error) {
	req.URL = &url.URL{Scheme: "file", Path: filepath.ToSlash(string(f))}
	return filestore.New([]string{filepath.Dir(string(f))}).Get(ctx, req)
}

func localSource(path string) (source, error) {
	resolved, err := resolveFile(path)
	if err != nil {
		// It may be a signed URL that lost its scheme.
		name, _, _ := strings.Cut(path, "?")
		return source{}, fmt.Errorf("cannot read %q: %w", name, cause(err))
	}
	return source{url: localURL, path: resolved}, nil
}

// resolveFile returns the path of a regular file, without symlinks or "..".
func resolveFile(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", errors.New("SOURCE must be a zip file, not a directory or a pipe")
	}
	if !filepath.IsAbs(path) {
		dir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		// filepath.Abs would cancel ".." against a symlink.
		path = dir + string(filepath.Separator) + path
	}
	return filepath.EvalSymlinks(path)
}
