package gitlab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// ErrRulesUndefined reports a GraphQL schema without exclusion rules. Either
// this GitLab has none, or the field was renamed: see [Metadata.LacksRules].
var ErrRulesUndefined = errors.New("GitLab's API has no field for AI exclusion rules")

const (
	rulesField     = "duoContextExclusionSettings"
	rulesSelection = "{ id " + rulesField + " { exclusionRules } }"
	rulesByPath    = "query($path: ID!) { project(fullPath: $path) " + rulesSelection + " }"
	rulesByID      = "query($ids: [ID!]) { projects(ids: $ids) { nodes " + rulesSelection + " } }"

	// The release of Enterprise Edition that introduced the rules.
	rulesMajor, rulesMinor = 18, 2
)

// ProjectRules are a project's AI exclusion rules.
type ProjectRules struct {
	ProjectID int64
	Rules     []string
}

type rulesNode struct {
	ID string
	// Settings is raw to tell null from absent.
	Settings json.RawMessage `json:"duoContextExclusionSettings"`
}

// Rules returns a project's AI exclusion rules. Unlike the REST calls, it gives
// [ErrProjectNotFound] for the old path of a renamed project.
func (c *Client) Rules(ctx context.Context, cred Credential, project string) (ProjectRules, error) {
	project, ok := cleanProject(project)
	if !ok {
		return ProjectRules{}, ErrProjectNotFound
	}
	query, variables := rulesByPath, graphQLVariables{Path: project}
	if !strings.Contains(project, "/") {
		query, variables = rulesByID, graphQLVariables{IDs: []string{projectGID + project}}
	}
	answer, err := queryProject[rulesNode](ctx, c, cred, query, variables)
	if err != nil {
		return ProjectRules{}, err
	}
	return readRules(answer, cred)
}

func readRules(a graphQLAnswer[rulesNode], cred Credential) (ProjectRules, error) {
	for _, e := range a.Errors {
		if x := e.Extensions; x.Code != "undefinedField" || x.TypeName != "Project" || x.FieldName != rulesField {
			return ProjectRules{}, fmt.Errorf("%w: %s; try again", ErrUnexpected, cred.quote(e.Message))
		}
	}
	node := a.project()
	switch {
	case len(a.Errors) > 0:
		return ProjectRules{}, ErrRulesUndefined
	case a.Data == nil:
		return ProjectRules{}, notAPI(http.StatusOK, nil)
	case node == nil:
		return ProjectRules{}, ErrProjectNotFound
	case string(node.Settings) == "null":
		// A project without rules has settings all the same, with a null list.
		return ProjectRules{}, fmt.Errorf("%w: this token may not read the rules, which GitLab withholds from fine-grained tokens; %s", ErrTokenScope, useToken)
	}
	var settings struct{ ExclusionRules []string }
	id, err := strconv.ParseInt(strings.TrimPrefix(node.ID, projectGID), 10, 64)
	if err != nil || json.Unmarshal(node.Settings, &settings) != nil {
		return ProjectRules{}, notAPI(http.StatusOK, nil)
	}
	return ProjectRules{ProjectID: id, Rules: settings.ExclusionRules}, nil
}

// Metadata describes a GitLab installation.
type Metadata struct {
	Version string `json:"version"`
	// Enterprise is nil if GitLab did not say.
	Enterprise *bool `json:"enterprise"`
}

// LacksRules reports whether m proves that this GitLab has no exclusion rules:
// it is Community Edition, or older than they are.
func (m Metadata) LacksRules() bool {
	var major, minor int
	if _, err := fmt.Sscanf(m.Version, "%d.%d", &major, &minor); err != nil {
		return false
	}
	return m.Enterprise != nil && !*m.Enterprise || major < rulesMajor || major == rulesMajor && minor < rulesMinor
}

// Metadata returns GitLab's version and edition. It needs a user's token.
func (c *Client) Metadata(ctx context.Context, cred Credential) (Metadata, error) {
	return getInstance[Metadata](ctx, c, cred, apiPath+"/metadata")
}
