// Package e2e tests the built commands from outside, with the MCP SDK's client,
// plain gRPC and the command line, against the stand-ins for GitLab and a bucket.
// The story of the demo has its test in test/demo.
//
// A test that needs another program runs when a variable holds that program's
// path, and .ci/run sets them all:
//
//	ARTIFACT_PROXY_TEST_NGINX        nginx
//	ARTIFACT_PROXY_TEST_GRPCURL      grpcurl
//	ARTIFACT_PROXY_TEST_INSPECTOR    the MCP Inspector
//	ARTIFACT_PROXY_TEST_CONFORMANCE  the MCP conformance suite
//
// ARTIFACT_PROXY_TEST_BIN names a directory of installed commands to test in
// place of a fresh build. The full soak takes five minutes:
//
//	go test ./test/e2e -run TestSoak -soak -v
package e2e
