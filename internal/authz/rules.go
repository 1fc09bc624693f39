package authz

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/exclude"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
)

// editionMemory is how long GitLab's edition and version are taken on trust.
// The rules are still asked for on every call, so an upgrade shows at once.
const editionMemory = 5 * time.Minute

// Rules returns a project's AI exclusion rules, for reading something other
// than an archive. It is no proof of access. It fails with [ErrRules], or with
// what [gitlab.Client.Project] says of the project or the token.
func (c *Checker) Rules(ctx context.Context, cred gitlab.Credential, project string) (*exclude.Rules, error) {
	rules, err := c.fetchRules(ctx, cred, project)
	// GraphQL does not know old paths, and does not say what is wrong with a token.
	if errors.Is(err, gitlab.ErrProjectNotFound) || errors.Is(err, gitlab.ErrTokenInvalid) {
		var found gitlab.Project
		if found, err = c.client.Project(ctx, cred, project); err != nil {
			return nil, err
		}
		rules, err = c.fetchRules(ctx, cred, strconv.FormatInt(found.ID, 10))
	}
	return compile(rules, err)
}

// fetchRules takes an undefined field for "no rules" only from a GitLab that
// cannot have any: the field is an experiment, and a new name would look the same.
func (c *Checker) fetchRules(ctx context.Context, cred gitlab.Credential, project string) (gitlab.ProjectRules, error) {
	rules, err := c.client.Rules(ctx, cred, project)
	if !errors.Is(err, gitlab.ErrRulesUndefined) {
		return rules, err
	}
	if _, known := c.lacksRules.get(struct{}{}); known {
		return rules, nil
	}
	metadata, err := c.client.Metadata(ctx, cred)
	if err != nil {
		return rules, err
	}
	if !metadata.LacksRules() {
		return rules, fmt.Errorf("%w, though its edition and version should; update artifact-proxy", gitlab.ErrRulesUndefined)
	}
	c.lacksRules.put(struct{}{}, struct{}{}, time.Now().Add(editionMemory))
	return rules, nil
}

// compile turns the outcome of fetchRules into a matcher, or a refusal.
func compile(rules gitlab.ProjectRules, err error) (*exclude.Rules, error) {
	var matcher *exclude.Rules
	switch {
	case err == nil:
		matcher, err = exclude.Compile(rules.Rules)
	case errors.Is(err, gitlab.ErrProjectNotFound):
		// REST has just shown the project to the same token.
		err = fmt.Errorf("%w: GraphQL does not show it the project; a fine-grained token needs the permission read_project", gitlab.ErrTokenScope)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrRules, err)
	}
	return matcher, nil
}
