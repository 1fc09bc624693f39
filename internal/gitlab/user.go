package gitlab

import "context"

// Username returns the name of the user, or bot, whose token cred is.
func (c *Client) Username(ctx context.Context, cred Credential) (string, error) {
	resp, err := c.send(ctx, cred, c.BaseURL()+apiPath+"/user", nil, nil)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	user, err := decode[struct {
		Username string `json:"username"`
	}](resp, cred)
	return user.Username, err
}
