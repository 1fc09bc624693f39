package fakegitlab

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"strings"
)

// identify sets the caller's token. It reports false if one was sent that is
// unknown, or of a kind that its header or the route does not take.
func (c *call) identify(takesJobToken bool) bool {
	private := cmp.Or(c.Query.Get("private_token"), c.Header.Get("Private-Token"))
	job := cmp.Or(c.Query.Get("job_token"), c.Header.Get("Job-Token"))
	scheme, bearer, _ := strings.Cut(c.Header.Get("Authorization"), " ")

	var secret string
	var kinds []TokenKind
	switch {
	case strings.EqualFold(scheme, "Bearer") && bearer != "":
		secret, kinds = bearer, []TokenKind{AccessToken, FineGrained, OAuthToken, JobToken}
	case private != "":
		secret, kinds = private, []TokenKind{AccessToken, FineGrained}
	case job != "" && takesJobToken:
		secret, kinds = job, []TokenKind{JobToken}
	default:
		return true
	}
	c.token = c.tokens[secret]
	if c.token == nil || !slices.Contains(kinds, c.token.Kind) {
		return false
	}
	running := c.jobs[c.token.JobID]
	return c.token.Kind != JobToken || takesJobToken && running != nil && running.Status == "running"
}

func (c *call) authenticate(rt route) http.Handler {
	tokenError := func(status int, code, description string) http.Handler {
		return jsonAnswer(status, object{"error": code, "error_description": description})
	}
	known := c.identify(rt.jobToken)
	t, scopes := c.token, append(slices.Clone(rt.scopes), "api", "read_api")
	switch {
	case !known || t == nil && rt.signedIn:
		return unauthorized()
	case t == nil:
		return nil
	case t.Expired:
		return tokenError(http.StatusUnauthorized, "invalid_token", "Token is expired. You can either do re-authorization or token refresh.")
	case t.Revoked:
		return tokenError(http.StatusUnauthorized, "invalid_token", "Token was revoked. You have to re-authorize from the user.")
	case t.Blocked:
		return failure(http.StatusForbidden, "Forbidden - Your account has been blocked.")
	case t.Kind == JobToken || t.Kind == FineGrained || rt.anyScope:
		return nil
	case !t.hasScope(scopes...):
		return jsonAnswer(http.StatusForbidden, object{
			"error":             "insufficient_scope",
			"error_description": "The request requires higher privileges than provided by the access token.",
			"scope":             strings.Join(scopes, " "),
		})
	}
	return nil
}

// checkPermission judges a fine-grained token, and an access token that should be one.
func (c *call) checkPermission(rt route) http.Handler {
	lacking := c.hasToken(FineGrained) && !rt.anyScope && !c.token.hasScope(rt.permission)
	if !lacking && (!c.hasToken(AccessToken) || c.project == nil || !c.project.FineGrainedOnly) {
		return nil
	}
	return jsonAnswer(http.StatusForbidden, object{
		"error":             "insufficient_granular_scope",
		"error_description": "Access denied: This operation requires a fine-grained personal access token with the following permissions: [" + rt.permission + "].",
	})
}

func (t *Token) hasScope(anyOf ...string) bool {
	return slices.ContainsFunc(anyOf, func(scope string) bool { return slices.Contains(t.Scopes, scope) })
}

func (c *call) hasToken(kind TokenKind) bool { return c.token != nil && c.token.Kind == kind }

func (c *call) checkJobTokenScope() http.Handler {
	if !c.hasToken(JobToken) || c.project.Public {
		return nil
	}
	from := c.projects[c.jobs[c.token.JobID].ProjectID]
	if from == c.project || slices.Contains(c.project.JobTokenAllowlist, from.ID) {
		return nil
	}
	return failure(http.StatusForbidden,
		fmt.Sprintf("Forbidden - Authentication by CI/CD job token not allowed from %s to project #%d.", from.Path, c.project.ID))
}

// role is zero for outsiders and anonymous callers.
func (c *call) role(p *Project) Role {
	if c.token == nil {
		return 0
	}
	return p.Members[c.token.User]
}

func (c *call) readsProject(p *Project) bool {
	return (p.Public || c.role(p) >= Guest) && c.admitsAddress(p)
}

// readsCode also stands for read_merge_request, which the same roles have.
func (c *call) readsCode(p *Project) bool { return p.Public || c.role(p) >= Reporter }

func (c *call) readsBuilds(p *Project) bool {
	return c.role(p) >= Reporter || !p.PrivateBuilds && c.readsProject(p)
}

func (c *call) readsPipelines(p *Project) bool { return p.Public || c.readsBuilds(p) }

func (c *call) metadata() http.Handler {
	return jsonAnswer(http.StatusOK, object{
		"version": c.version(), "revision": commitID(c.version())[:11], "enterprise": !c.opts.Community,
		"kas": object{"enabled": false, "externalUrl": nil, "version": nil},
	})
}

func userID(name string) uint32 { return crc32.ChecksumIEEE([]byte(name))%100_000 + 1 }

func (c *call) currentUser() http.Handler {
	name := c.token.User
	return jsonAnswer(http.StatusOK, object{
		"id": userID(name), "username": name, "name": name, "state": "active", "web_url": c.opts.ExternalURL + "/" + name,
	})
}

func (c *call) currentToken() http.Handler {
	if c.hasToken(OAuthToken) {
		return failure(http.StatusBadRequest, "Bad request - This endpoint requires token type to be a personal access token")
	}
	scopes := c.token.Scopes
	if c.hasToken(FineGrained) {
		scopes = []string{"granular"}
	}
	return jsonAnswer(http.StatusOK, object{
		"id": 1, "name": "token", "user_id": userID(c.token.User), "scopes": scopes,
		"active": true, "revoked": false, "created_at": timestamp(created()), "expires_at": nil,
	})
}
