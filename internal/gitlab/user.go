package gitlab

import "context"

// Username returns the name of the user, or bot, whose token cred is.
func (c *Client) Username(ctx context.Context, cred Credential) (string, error) {
	user, err := getInstance[struct {
		Username string `json:"username"`
	}](ctx, c, cred, apiPath+"/user")
	return user.Username, err
}

// TokenInfo describes an OAuth token.
type TokenInfo struct {
	Scopes []string
	// ApplicationID is the client id of the application that it was issued to.
	ApplicationID string
}

// TokenInfo describes cred, if that is a current OAuth token. For any other,
// access tokens included, GitLab refuses the token: see [TokenRefused].
func (c *Client) TokenInfo(ctx context.Context, cred Credential) (TokenInfo, error) {
	info, err := getInstance[struct {
		Scope       []string
		Application struct{ UID string }
	}](ctx, c, cred, "/oauth/token/info")
	return TokenInfo{Scopes: info.Scope, ApplicationID: info.Application.UID}, err
}
