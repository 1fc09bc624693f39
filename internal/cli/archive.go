package cli

import (
	"context"
	"errors"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// An archive is a source that has been granted, and the service that reads it.
type archive struct {
	*session
	source source
	client *client.Client
	grant  *authz.Grant
	// proxied is set when the service is another process.
	proxied bool
	// redirectable is set for a plain web URL until some of it has been read,
	// after which a call cannot start again.
	redirectable bool
}

// open makes src ready to read. The caller closes the archive.
func (s *session) open(ctx context.Context, src source) (*archive, error) {
	switch {
	case src.job != nil:
		grant, err := src.job.download(ctx)
		if err != nil {
			return nil, err
		}
		return s.connect(src, grant)
	case s.isProxied(src):
		return s.connect(src, authz.Own(src.url))
	default:
		return s.connect(src, authz.OwnUnchanging(src.url))
	}
}

func (a *archive) close() { a.client.Close() }

// call runs rpc, and once more at the redirect's target if a plain web URL
// turns out to redirect. Asking first would cost every other URL a round trip.
func (a *archive) call(ctx context.Context, rpc func() error) error {
	err := rpc()
	if failedFor(err, pb.Reason_REASON_SOURCE_REDIRECTED) && a.redirectable {
		start := a.grant.Location().URL
		a.grant, err = authz.OwnRedirect(ctx, func(ctx context.Context) (string, error) { return followRedirects(ctx, a.transport, start) })
		if err != nil {
			return err
		}
		err = rpc()
	}
	a.redirectable = false
	return a.explain(err)
}

// list returns one page. It goes on past the service's limits, which a large tar meets.
func (a *archive) list(ctx context.Context, q client.ListQuery) (page *pb.ListEntriesResponse, err error) {
	err = client.Persist(func() error {
		return a.call(ctx, func() (err error) {
			page, err = a.client.List(ctx, a.grant, q)
			return err
		})
	})
	return page, err
}

// requireEntries names each of globs that selects nothing, and reports whether all select something.
func (a *archive) requireEntries(ctx context.Context, globs []string) (all bool, _ error) {
	all = true
	for _, glob := range globs {
		page, err := a.list(ctx, client.ListQuery{Glob: glob, Limit: 1})
		if err != nil {
			return false, err
		}
		if selectsNothing(page) {
			a.stderr.complain(noMatch(glob))
			all = false
		}
	}
	return all, nil
}

// selectsNothing is false if the glob led into an inner archive that could not be opened.
func selectsNothing(page *pb.ListEntriesResponse) bool {
	return page.GetTotalEntries() == 0 && len(page.GetSkipped()) == 0
}

func failedFor(err error, reason pb.Reason) bool {
	failure, ok := errors.AsType[*client.Error](err)
	return ok && failure.GetReason() == reason
}
