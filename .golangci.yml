version: "2"

run:
  timeout: 20m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    # Data flows one way. Each rule lists all that a package may import from
    # this module; docs/architecture.md draws the same graph.
    depguard:
      rules:
        leaves:
          files: ["**/internal/exclude/*.go", "**/internal/entrypath/*.go", "**/internal/text/*.go", "**/internal/cache/*.go", "**/internal/readahead/*.go", "**/internal/gitlab/*.go", "!$test"]
          deny:
            - { pkg: gitlab.com/artifact-proxy, desc: this package imports nothing from the module }
            - &grpc { pkg: google.golang.org/grpc, desc: this package knows nothing of gRPC }
            - &mcp { pkg: github.com/modelcontextprotocol, desc: this package knows nothing of MCP }
        store:
          list-mode: lax
          files: ["**/internal/store/**", "!$test"]
          allow:
            - gitlab.com/artifact-proxy/artifact-proxy/internal/store
            - gitlab.com/artifact-proxy/artifact-proxy/internal/readahead
          deny:
            - &module { pkg: gitlab.com/artifact-proxy, desc: imports run one way }
            - *grpc
            - *mcp
        rangezip:
          list-mode: lax
          files: ["**/internal/rangezip/**", "!$test"]
          allow:
            - gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath
            - gitlab.com/artifact-proxy/artifact-proxy/internal/readahead
            - gitlab.com/artifact-proxy/artifact-proxy/internal/text
          deny:
            - *module
            - *grpc
            - *mcp
            - { pkg: github.com/aws, desc: rangezip knows no cloud SDK }
            - { pkg: cloud.google.com, desc: rangezip knows no cloud SDK }
        service:
          list-mode: lax
          files: ["**/internal/service/**", "!$test"]
          allow:
            - gitlab.com/artifact-proxy/artifact-proxy/proto
            - gitlab.com/artifact-proxy/artifact-proxy/internal/cache
            - gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath
            - gitlab.com/artifact-proxy/artifact-proxy/internal/exclude
            - gitlab.com/artifact-proxy/artifact-proxy/internal/rangezip
            - gitlab.com/artifact-proxy/artifact-proxy/internal/readahead
            - gitlab.com/artifact-proxy/artifact-proxy/internal/store
            - gitlab.com/artifact-proxy/artifact-proxy/internal/text
          deny: [*module, *mcp]
        authz:
          list-mode: lax
          files: ["**/internal/authz/**", "!$test"]
          allow:
            - gitlab.com/artifact-proxy/artifact-proxy/internal/exclude
            - gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab
          deny: [*module, *grpc, *mcp]
        client:
          list-mode: lax
          files: ["**/internal/client/**", "!$test"]
          allow:
            - gitlab.com/artifact-proxy/artifact-proxy/proto
            - gitlab.com/artifact-proxy/artifact-proxy/internal/authz
            - gitlab.com/artifact-proxy/artifact-proxy/internal/service
            - gitlab.com/artifact-proxy/artifact-proxy/internal/store
          deny: [*module, *mcp]
        tools:
          list-mode: lax
          files: ["**/internal/tools/**", "!$test"]
          allow:
            - gitlab.com/artifact-proxy/artifact-proxy/internal/authz
            - gitlab.com/artifact-proxy/artifact-proxy/internal/client
            - gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath
            - gitlab.com/artifact-proxy/artifact-proxy/internal/exclude
            - gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab
            - gitlab.com/artifact-proxy/artifact-proxy/internal/picture
            - gitlab.com/artifact-proxy/artifact-proxy/internal/text
          deny: [*module, *grpc]
        cli:
          files: ["**/internal/cli/**", "!$test"]
          deny: [*mcp]
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^authz\.(Own.*|Download)$
          msg: this grant skips the AI exclusion rules, so only the command line may use it
    errcheck:
      exclude-functions:
        - (io.Closer).Close
        - (io.ReadCloser).Close
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path: (^internal/cli/|^internal/authz/|_test\.go$|^test/)

formatters:
  enable: [gofmt, goimports]
