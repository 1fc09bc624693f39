package fakegitlab

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"
)

// The part of GitLab's schema that the stand-in answers.
const (
	coreSchema = `
type Query {
	project(fullPath: ID!): Project
	projects(ids: [ID!], fullPaths: [String!], first: Int): ProjectConnection
	metadata: Metadata
}
type Metadata { version: String!, enterprise: Boolean! }
type ProjectConnection { nodes: [Project] }
type Project { id: ID!, name: String!, fullPath: ID!, webUrl: String, repository: Repository, pipeline(iid: ID): Pipeline }
type Pipeline { testSuite(buildIds: [ID!]!): TestSuite }
type TestSuite {
	totalCount: Int, successCount: Int, failedCount: Int, skippedCount: Int, errorCount: Int, suiteError: String
	testCases(first: Int, after: String): TestCaseConnection
}
type TestCaseConnection { nodes: [TestCase], pageInfo: PageInfo! }
type PageInfo { startCursor: String }
type TestCase { status: String, name: String, classname: String, file: String, systemOutput: String, stackTrace: String, attachmentUrl: String }
type Repository { rootRef: String }
`
	exclusionSchema = `
extend type Project { duoContextExclusionSettings: DuoContextExclusionSettings }
type DuoContextExclusionSettings { exclusionRules: [String!] }
`
)

func (s *Server) loadSchema() *ast.Schema {
	text := coreSchema
	if !s.opts.Community && s.since(18, 2) {
		text += exclusionSchema
	}
	return gqlparser.MustLoadSchema(&ast.Source{Input: text})
}

func graphQLFailure(status int, message string) http.Handler {
	return jsonAnswer(status, object{"errors": []object{{"message": message}}})
}

func (c *call) graphQL() http.Handler {
	known := c.identify(true)
	switch t := c.token; {
	case t == nil && known:
	case !known || t.Kind == JobToken || t.Expired || t.Revoked,
		t.Kind != FineGrained && !t.hasScope("api", "read_api", "ai_workflows"):
		return graphQLFailure(http.StatusUnauthorized, "Invalid token")
	case t.Blocked:
		return graphQLFailure(http.StatusForbidden, "API not accessible for user")
	}

	var request struct {
		Query, OperationName string
		Variables            object
	}
	if !strings.HasPrefix(c.Header.Get("Content-Type"), "application/json") {
		return graphQLFailure(http.StatusOK, "No query string was present")
	}
	if err := json.Unmarshal([]byte(c.Body), &request); err != nil {
		return graphQLFailure(http.StatusBadRequest, err.Error())
	}
	document, err := parser.ParseQuery(&ast.Source{Input: request.Query})
	if err != nil {
		return graphQLFailure(http.StatusOK, err.Error())
	}
	operation := document.Operations.ForName(request.OperationName)
	if operation == nil {
		return graphQLFailure(http.StatusOK, "An operation name is required")
	}
	if problems := validator.ValidateWithRules(c.schema, document, nil); len(problems) > 0 {
		if undefined := undefinedFields(operation.SelectionSet, []string{strings.TrimSpace("query " + operation.Name)}); undefined != nil {
			return jsonAnswer(http.StatusOK, object{"errors": undefined})
		}
		return graphQLFailure(http.StatusOK, problems[0].Message)
	}
	variables, err := validator.VariableValues(c.schema, operation, request.Variables)
	if err != nil {
		return graphQLFailure(http.StatusOK, err.Error())
	}
	root := object{"project": resolver(c.queryProject), "projects": resolver(c.queryProjects), "metadata": nil}
	if c.token != nil {
		root["metadata"] = object{"version": c.version(), "enterprise": !c.opts.Community}
	}
	return jsonAnswer(http.StatusOK, object{"data": pick(root, operation.SelectionSet, variables)})
}

// fields returns the fields of a validated selection, with fragments expanded.
// It skips the fragments in seen, so that a cycle of them ends.
func fields(set ast.SelectionSet, seen ...string) (all []*ast.Field) {
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.Field:
			all = append(all, s)
		case *ast.InlineFragment:
			all = append(all, fields(s.SelectionSet, seen...)...)
		case *ast.FragmentSpread:
			if s.Definition != nil && !slices.Contains(seen, s.Name) {
				all = append(all, fields(s.Definition.SelectionSet, append(seen, s.Name)...)...)
			}
		}
	}
	return all
}

// undefinedFields returns graphql-ruby's error for each field that the schema lacks.
func undefinedFields(set ast.SelectionSet, parents []string) (problems []object) {
	for _, f := range fields(set) {
		at := append(slices.Clone(parents), f.Alias)
		if f.Definition != nil {
			problems = append(problems, undefinedFields(f.SelectionSet, at)...)
		} else if f.ObjectDefinition != nil {
			problems = append(problems, object{
				"message":    fmt.Sprintf("Field '%s' doesn't exist on type '%s'", f.Name, f.ObjectDefinition.Name),
				"locations":  []object{{"line": f.Position.Line, "column": f.Position.Column}},
				"path":       at,
				"extensions": object{"code": "undefinedField", "typeName": f.ObjectDefinition.Name, "fieldName": f.Name},
			})
		}
	}
	return problems
}

// A resolver computes a field from its arguments. It returns nil for null.
type resolver func(arguments object) object

// pick returns the selected fields of a node.
func pick(node object, set ast.SelectionSet, variables object) object {
	if node == nil {
		return nil
	}
	picked := object{}
	for _, f := range fields(set) {
		switch value := node[f.Name].(type) {
		case resolver:
			picked[f.Alias] = pick(value(f.ArgumentMap(variables)), f.SelectionSet, variables)
		case object:
			picked[f.Alias] = pick(value, f.SelectionSet, variables)
		case []object:
			list := []object{}
			for _, item := range value {
				list = append(list, pick(item, f.SelectionSet, variables))
			}
			picked[f.Alias] = list
		default:
			picked[f.Alias] = value
		}
		if f.Name == "__typename" {
			picked[f.Alias] = f.ObjectDefinition.Name
		}
	}
	return picked
}

// queryProject does not follow a rename: an old path gives null.
func (c *call) queryProject(arguments object) object {
	nodes := c.projectNodes(func(p *Project) bool { return strings.EqualFold(p.Path, fmt.Sprint(arguments["fullPath"])) })
	if len(nodes) == 0 {
		return nil
	}
	return nodes[0]
}

func (c *call) queryProjects(arguments object) object {
	admits := func(filter, value string) bool {
		return arguments[filter] == nil || slices.ContainsFunc(listArgument(arguments, filter), func(item string) bool { return strings.EqualFold(item, value) })
	}
	return object{"nodes": c.projectNodes(func(p *Project) bool { return admits("ids", p.globalID()) && admits("fullPaths", p.Path) })}
}

func listArgument(arguments object, name string) []string {
	return strings.Fields(strings.Trim(fmt.Sprint(arguments[name]), "[]"))
}

func (p *Project) globalID() string { return "gid://gitlab/Project/" + decimal(p.ID) }

// projectNodes returns the wanted projects that the caller may read.
func (c *call) projectNodes(wanted func(*Project) bool) (nodes []object) {
	if c.hasToken(FineGrained) && !c.token.hasScope("read_project") {
		return nil
	}
	for _, p := range newestFirst(c.projects, func(p *Project) bool { return wanted(p) && c.readsProject(p) }) {
		node := object{
			"id": p.globalID(), "name": path.Base(p.Path), "fullPath": p.Path, "webUrl": c.opts.ExternalURL + "/" + p.Path,
			"duoContextExclusionSettings": object{"exclusionRules": p.Rules}, "pipeline": c.queryPipeline(p),
		}
		// Up to 19.4 the type has no declaration for fine-grained tokens, which nulls it without an error.
		if c.hasToken(FineGrained) && !c.since(19, 5) {
			node["duoContextExclusionSettings"] = nil
		}
		if c.readsCode(p) {
			node["repository"] = object{"rootRef": p.DefaultBranch}
		}
		nodes = append(nodes, node)
	}
	return nodes
}
