package authz

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
)

const (
	// A token never changes hands, but its owner may be renamed.
	identityMemory = time.Hour
	// identifyTimeout is the most that checking a token may delay a request.
	identifyTimeout = 4 * time.Second
)

// ErrOtherApplication refuses an OAuth token that was meant for someone else.
var ErrOtherApplication = errors.New("the OAuth token was issued to another application")

// An Identity says whose share of the server a call draws on. It grants nothing.
// The zero value is that of all whom GitLab has not vouched for.
type Identity struct {
	// Share is the same for all tokens of one user.
	Share string
	// User is "" if GitLab does not say.
	User string
	// Barred, if set, is why the caller may connect but call no tool.
	Barred error
}

// Users asks GitLab whose a token is, and remembers those that GitLab knows, by
// their hash. It is safe for concurrent use.
type Users struct {
	gitlab   *gitlab.Client
	clientID string
	known    memory[[sha256.Size]byte, Identity]
}

// NewUsers returns a Users that asks through client. If clientID is set, it is
// the one application whose OAuth tokens are accepted.
func NewUsers(client *gitlab.Client, clientID string) *Users {
	return &Users{gitlab: client, clientID: clientID}
}

// Recall returns what GitLab has said of cred lately.
func (u *Users) Recall(cred gitlab.Credential) (_ Identity, ok bool) { return u.known.get(cred.Key()) }

// Forget is called when GitLab refuses cred.
func (u *Users) Forget(cred gitlab.Credential) {
	// Made-up tokens must not crowd out real ones.
	if _, ok := u.Recall(cred); ok {
		u.known.put(cred.Key(), Identity{}, time.Time{})
	}
}

// Identify asks GitLab about cred. It fails if the token is refused, or if its
// application must be checked and cannot be. If GitLab merely fails to say whose
// it is, the call's own permission check will name the cause.
func (u *Users) Identify(ctx context.Context, cred gitlab.Credential) (Identity, error) {
	ctx, cancel := context.WithTimeout(ctx, identifyTimeout)
	defer cancel()
	var (
		asking         sync.WaitGroup
		applicationErr error
	)
	who, remembered := u.Recall(cred)
	if u.clientID != "" && !remembered {
		asking.Go(func() { applicationErr = u.checkApplication(ctx, cred) })
	}
	name, err := u.gitlab.Username(ctx, cred)
	asking.Wait()
	switch {
	case gitlab.TokenRefused(err):
		return who, err
	case errors.Is(applicationErr, ErrOtherApplication) && errors.Is(err, gitlab.ErrTokenScope):
		// This client has registered itself. If it could not connect, it would sign in
		// again in the same way, and show nobody why.
		return Identity{Barred: applicationErr}, nil
	case applicationErr != nil:
		return who, applicationErr
	case err == nil:
		who = Identity{Share: "user:" + name, User: name}
	case errors.Is(err, gitlab.ErrTokenScope): // The token is real, but may not ask.
		who = Identity{Share: fmt.Sprintf("token:%x", cred.Key())}
	default:
		return who, nil
	}
	u.known.put(cred.Key(), who, time.Now().Add(identityMemory))
	return who, nil
}

// checkApplication passes all that is not another application's OAuth token.
func (u *Users) checkApplication(ctx context.Context, cred gitlab.Credential) error {
	switch application, err := u.gitlab.Application(ctx, cred); {
	case gitlab.TokenRefused(err): // An access token, or one that opens nothing.
		return nil
	case err != nil:
		return fmt.Errorf("checking which application the token is for: %w", err)
	case application != u.clientID:
		return fmt.Errorf("%w; set the OAuth client id %s in your MCP client and sign in again, or use an access token with the read_api scope",
			ErrOtherApplication, u.clientID)
	}
	return nil
}
