package authz

import (
	"context"
	"crypto/sha256"
	"sync"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
)

const (
	// A token never changes hands, but its owner may be renamed.
	nameMemory = time.Hour
	// failureMemory keeps a token that cannot ask from asking on every call.
	failureMemory = time.Minute
	// nameTimeout is the most that naming a caller may delay a call.
	nameTimeout = 2 * time.Second
	// maxNames bounds the memory that made-up tokens can take.
	maxNames = 10_000
)

// Users names the owners of tokens, for audit lines. No decision rests on it,
// so it remembers them, by each token's hash. It is safe for concurrent use.
type Users struct {
	client *gitlab.Client
	mu     sync.Mutex
	names  map[[sha256.Size]byte]rememberedName
}

type rememberedName struct {
	name  string
	until time.Time
}

// NewUsers returns a Users that asks through client.
func NewUsers(client *gitlab.Client) *Users {
	return &Users{client: client, names: map[[sha256.Size]byte]rememberedName{}}
}

// Name returns the username of cred's owner, or "" if GitLab does not say.
func (u *Users) Name(ctx context.Context, cred gitlab.Credential) string {
	_, token := cred.Header()
	key := sha256.Sum256([]byte(token))
	u.mu.Lock()
	known := u.names[key]
	u.mu.Unlock()
	if time.Now().Before(known.until) {
		return known.name
	}
	limited, cancel := context.WithTimeout(ctx, nameTimeout)
	defer cancel()
	if name, err := u.client.Username(limited, cred); err == nil {
		known = rememberedName{name, time.Now().Add(nameMemory)}
	} else if ctx.Err() == nil {
		known.until = time.Now().Add(failureMemory)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.names) >= maxNames {
		clear(u.names)
	}
	u.names[key] = known
	return known.name
}
