package gitlab

import "context"

// Username returns the name of the user, or bot, whose token cred is.
func (c *Client) Username(ctx context.Context, cred Credential) (string, error) {
	user, err := getInstance[struct {
		Username string `json:"username"`
	}](ctx, c, cred, apiPath+"/user")
	return user.Username, err
}

// Application returns the client id of the application that cred was issued to, if
// that is a current OAuth token. For any other, access tokens included, GitLab
// refuses the token: see [TokenRefused].
func (c *Client) Application(ctx context.Context, cred Credential) (string, error) {
	info, err := getInstance[struct{ Application struct{ UID string } }](ctx, c, cred, "/oauth/token/info")
	return info.Application.UID, err
}
