// Package clients tests artifact-mcp in real MCP clients, set up as
// docs/clients.md says, against a model that the test scripts.
//
// The tests are skipped unless ARTIFACT_PROXY_TEST_CLIENTS names the node_modules
// directory that holds the clients. These call home, so the tests refuse to run
// outside a network namespace that has only loopback. .ci/run shows how.
package clients
