package gitlab

import (
	"context"
	"encoding/json"
	"net/http"
)

const projectGID = "gid://gitlab/Project/"

// graphQLVariables are those of all the queries. Each query sets its own.
type graphQLVariables struct {
	Path     string   `json:"path,omitempty"`
	IDs      []string `json:"ids,omitempty"`
	Pipeline string   `json:"pipeline,omitempty"`
	Job      string   `json:"job,omitempty"`
	After    string   `json:"after,omitempty"`
}

// A graphQLAnswer answers a query for one project, by path or by id.
type graphQLAnswer[Node any] struct {
	Data *struct {
		Project  *Node
		Projects struct{ Nodes []*Node }
	}
	Errors []graphQLError
}

type graphQLError struct {
	Message    string
	Extensions struct{ Code, TypeName, FieldName string }
}

// project returns nil if the project is missing or forbidden.
func (a graphQLAnswer[Node]) project() *Node {
	switch {
	case a.Data == nil:
		return nil
	case len(a.Data.Projects.Nodes) == 1:
		return a.Data.Projects.Nodes[0]
	}
	return a.Data.Project
}

func queryProject[Node any](ctx context.Context, c *Client, cred Credential, query string, variables graphQLVariables) (answer graphQLAnswer[Node], err error) {
	body, err := json.Marshal(struct {
		Query     string           `json:"query"`
		Variables graphQLVariables `json:"variables"`
	}{query, variables})
	if err != nil {
		return answer, err
	}
	// The empty key is not sent. It lets the transport repeat the POST if an
	// idle connection turns out to be closed, as it does a GET.
	header := http.Header{"Content-Type": {"application/json"}, "Idempotency-Key": nil}
	resp, err := c.send(ctx, cred, c.BaseURL()+"/api/graphql", header, body)
	if err != nil {
		return answer, err
	}
	defer resp.Body.Close()
	return decode[graphQLAnswer[Node]](resp, cred)
}
