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

	projectGID = "gid://gitlab/Project/"

	// The release of Enterprise Edition that introduced the rules.
	rulesMajor, rulesMinor = 18, 2
)

// ProjectRules are a project's AI exclusion rules.
type ProjectRules struct {
	ProjectID int64
	Rules     []string
}

type rulesQuery struct {
	Query     string `json:"query"`
	Variables struct {
		Path string   `json:"path,omitempty"`
		IDs  []string `json:"ids,omitempty"`
	} `json:"variables"`
}

type rulesAnswer struct {
	Data *struct {
		Project  *rulesNode
		Projects struct{ Nodes []*rulesNode }
	}
	Errors []graphQLError
}

type rulesNode struct {
	ID string
	// Settings is raw to tell null, which means no rules, from absent.
	Settings json.RawMessage `json:"duoContextExclusionSettings"`
}

type graphQLError struct {
	Message    string
	Extensions struct{ Code, TypeName, FieldName string }
}

// Rules returns a project's AI exclusion rules. Unlike the REST calls, it gives
// [ErrProjectNotFound] for the old path of a renamed project.
func (c *Client) Rules(ctx context.Context, cred Credential, project string) (ProjectRules, error) {
	project, ok := cleanProject(project)
	if !ok {
		return ProjectRules{}, ErrProjectNotFound
	}
	var query rulesQuery
	if strings.Contains(project, "/") {
		query.Query, query.Variables.Path = rulesByPath, project
	} else {
		query.Query, query.Variables.IDs = rulesByID, []string{projectGID + project}
	}
	body, err := json.Marshal(query)
	if err != nil {
		return ProjectRules{}, err
	}
	// The empty key is not sent. It lets the transport repeat the POST if an
	// idle connection turns out to be closed, as it does a GET.
	header := http.Header{"Content-Type": {"application/json"}, "Idempotency-Key": nil}
	resp, err := c.send(ctx, cred, c.BaseURL()+"/api/graphql", header, body)
	if err != nil {
		return ProjectRules{}, err
	}
	defer resp.Body.Close()
	answer, err := decode[rulesAnswer](resp, cred)
	if err != nil {
		return ProjectRules{}, err
	}
	return answer.rules(cred)
}

func (a rulesAnswer) rules(cred Credential) (ProjectRules, error) {
	for _, e := range a.Errors {
		if x := e.Extensions; x.Code != "undefinedField" || x.TypeName != "Project" || x.FieldName != rulesField {
			return ProjectRules{}, fmt.Errorf("%w: %s; try again", ErrUnexpected, cred.quote(e.Message))
		}
	}
	if len(a.Errors) > 0 {
		return ProjectRules{}, ErrRulesUndefined
	}
	if a.Data == nil {
		return ProjectRules{}, notAPI(http.StatusOK, nil)
	}
	node := a.Data.Project
	if len(a.Data.Projects.Nodes) == 1 {
		node = a.Data.Projects.Nodes[0]
	}
	if node == nil {
		return ProjectRules{}, ErrProjectNotFound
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
	resp, err := c.send(ctx, cred, c.BaseURL()+apiPath+"/metadata", nil, nil)
	if err != nil {
		return Metadata{}, err
	}
	defer resp.Body.Close()
	return decode[Metadata](resp, cred)
}
