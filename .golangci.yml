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
    # Data flows one way. Each rule lists all that a package may import from this
    # module, and a package without a rule of its own may import nothing.
    # docs/architecture.md draws the same graph.
    depguard:
      rules:
        leaves:
          list-mode: lax
          files: [
            "**/internal/**", "!$test", "!**/internal/archive/**", "!**/internal/authz/**",
            "!**/internal/catalog/**", "!**/internal/cli/**", "!**/internal/client/**", "!**/internal/daemon/**",
            "!**/internal/exclude/**", "!**/internal/extract/**", "!**/internal/flags/**", "!**/internal/gitlab/**",
            "!**/internal/glab/**", "!**/internal/glob/**", "!**/internal/grpcserver/**", "!**/internal/inflate/**",
            "!**/internal/joblog/**", "!**/internal/listen/**", "!**/internal/mcpserver/**", "!**/internal/picture/**",
            "!**/internal/rangetar/**", "!**/internal/rangezip/**", "!**/internal/readahead/**", "!**/internal/search/**",
            "!**/internal/seekable/**", "!**/internal/service/**", "!**/internal/store/**", "!**/internal/sweep/**",
            "!**/internal/telemetry/**", "!**/internal/text/**", "!**/internal/tools/**", "!**/internal/triage/**",
            "!**/internal/wiring/**",
          ]
          deny:
            - &no-module { pkg: gitlab.com/artifact-proxy, desc: imports run one way }
            - &no-grpc { pkg: google.golang.org/grpc, desc: this package knows nothing of gRPC }
            - &no-mcp { pkg: github.com/modelcontextprotocol, desc: this package knows nothing of MCP }
            - &no-aws { pkg: github.com/aws, desc: only the store knows a cloud SDK }
            - &no-gcp { pkg: cloud.google.com, desc: only the store knows a cloud SDK }
        catalog:
          list-mode: lax
          files: ["**/internal/catalog/**", "!$test"]
          allow:
            - &budget gitlab.com/artifact-proxy/artifact-proxy/internal/budget$
            - &entrypath gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath$
            - &fault gitlab.com/artifact-proxy/artifact-proxy/internal/fault$
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        exclude:
          list-mode: lax
          files: ["**/internal/exclude/**", "!$test"]
          allow: [*entrypath]
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        glob:
          list-mode: lax
          files: ["**/internal/glob/**", "!$test"]
          allow: [*entrypath]
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        inflate:
          list-mode: lax
          files: ["**/internal/inflate/**", "!$test"]
          allow: [*budget]
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        picture:
          list-mode: lax
          files: ["**/internal/picture/**", "!$test"]
          allow: [*budget]
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        readahead:
          list-mode: lax
          files: ["**/internal/readahead/**", "!$test"]
          allow: [*budget, *fault]
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        text:
          list-mode: lax
          files: ["**/internal/text/**", "!$test"]
          allow: [*budget]
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        gitlab:
          list-mode: lax
          files: ["**/internal/gitlab/**", "!$test"]
          allow:
            - *entrypath
            - &glob gitlab.com/artifact-proxy/artifact-proxy/internal/glob$
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        joblog:
          list-mode: lax
          files: ["**/internal/joblog/**", "!$test"]
          allow:
            - *budget
            - &text gitlab.com/artifact-proxy/artifact-proxy/internal/text$
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        rangetar:
          list-mode: lax
          files: ["**/internal/rangetar/**", "!$test"]
          allow:
            - *budget
            - &catalog gitlab.com/artifact-proxy/artifact-proxy/internal/catalog$
            - *entrypath
            - *fault
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        rangezip:
          list-mode: lax
          files: ["**/internal/rangezip/**", "!$test"]
          allow:
            - *budget
            - &byterange gitlab.com/artifact-proxy/artifact-proxy/internal/byterange$
            - *catalog
            - *entrypath
            - *fault
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        seekable:
          list-mode: lax
          files: ["**/internal/seekable/**", "!$test"]
          allow:
            - *budget
            - *byterange
            - *fault
            - &inflate gitlab.com/artifact-proxy/artifact-proxy/internal/inflate$
            - &readahead gitlab.com/artifact-proxy/artifact-proxy/internal/readahead$
            - *text
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        store:
          list-mode: lax
          files: ["**/internal/store/**", "!$test"]
          allow:
            - *budget
            - *byterange
            - *fault
            - *readahead
            - &store gitlab.com/artifact-proxy/artifact-proxy/internal/store
          deny: [*no-module, *no-grpc, *no-mcp]
        archive:
          list-mode: lax
          files: ["**/internal/archive/**", "!$test"]
          allow:
            - *budget
            - *byterange
            - *catalog
            - *entrypath
            - &exclude gitlab.com/artifact-proxy/artifact-proxy/internal/exclude$
            - *fault
            - *glob
            - &rangetar gitlab.com/artifact-proxy/artifact-proxy/internal/rangetar$
            - &rangezip gitlab.com/artifact-proxy/artifact-proxy/internal/rangezip$
            - &seekable gitlab.com/artifact-proxy/artifact-proxy/internal/seekable$
            - *store
            - *text
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        authz:
          list-mode: lax
          files: ["**/internal/authz/**", "!$test"]
          allow:
            - *exclude
            - &gitlab gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab$
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        glab:
          list-mode: lax
          files: ["**/internal/glab/**", "!$test"]
          allow: [*gitlab]
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        sweep:
          list-mode: lax
          files: ["**/internal/sweep/**", "!$test"]
          allow:
            - &archive gitlab.com/artifact-proxy/artifact-proxy/internal/archive$
            - *budget
            - *fault
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        extract:
          list-mode: lax
          files: ["**/internal/extract/**", "!$test"]
          allow:
            - *archive
            - *catalog
            - *seekable
            - &sweep gitlab.com/artifact-proxy/artifact-proxy/internal/sweep$
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        search:
          list-mode: lax
          files: ["**/internal/search/**", "!$test"]
          allow: [*archive, *catalog, *seekable, *sweep, *text]
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        service:
          list-mode: lax
          files: ["**/internal/service/**", "!$test"]
          allow:
            - *archive
            - *budget
            - *catalog
            - *entrypath
            - *exclude
            - &extract gitlab.com/artifact-proxy/artifact-proxy/internal/extract$
            - *fault
            - &proto gitlab.com/artifact-proxy/artifact-proxy/proto
            - &search gitlab.com/artifact-proxy/artifact-proxy/internal/search$
            - *seekable
            - *store
            - *text
          deny: [*no-module, *no-mcp, *no-aws, *no-gcp]
        client:
          list-mode: lax
          files: ["**/internal/client/**", "!$test"]
          allow:
            - &authz gitlab.com/artifact-proxy/artifact-proxy/internal/authz$
            - *budget
            - *proto
            - &service gitlab.com/artifact-proxy/artifact-proxy/internal/service$
            - *store
          deny: [*no-module, *no-mcp, *no-aws, *no-gcp]
        flags:
          list-mode: lax
          files: ["**/internal/flags/**", "!$test"]
          allow:
            - *budget
            - &flags gitlab.com/artifact-proxy/artifact-proxy/internal/flags
            - *gitlab
            - &glab gitlab.com/artifact-proxy/artifact-proxy/internal/glab$
            - *service
            - *store
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        grpcserver:
          list-mode: lax
          files: ["**/internal/grpcserver/**", "!$test"]
          allow: [*proto, *service]
          deny: [*no-module, *no-mcp, *no-aws, *no-gcp]
        telemetry:
          list-mode: lax
          files: ["**/internal/telemetry/**", "!$test"]
          allow: [*proto, *service]
          deny: [*no-module, *no-mcp, *no-aws, *no-gcp]
        listen:
          list-mode: lax
          files: ["**/internal/listen/**", "!$test"]
          allow:
            - &certs gitlab.com/artifact-proxy/artifact-proxy/internal/certs$
            - *flags
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        triage:
          list-mode: lax
          files: ["**/internal/triage/**", "!$test"]
          allow:
            - *authz
            - *budget
            - &client gitlab.com/artifact-proxy/artifact-proxy/internal/client$
            - *gitlab
            - *glob
            - &joblog gitlab.com/artifact-proxy/artifact-proxy/internal/joblog$
            - &junit gitlab.com/artifact-proxy/artifact-proxy/internal/junit$
            - *proto
            - *text
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        wiring:
          list-mode: lax
          files: ["**/internal/wiring/**", "!$test"]
          allow: [*budget, *certs, *client, *flags, *service, *store]
          deny: [*no-module, *no-mcp, *no-aws, *no-gcp]
        cli:
          list-mode: lax
          files: ["**/internal/cli/**", "!$test"]
          allow:
            - *authz
            - *budget
            - *client
            - *entrypath
            - *flags
            - *gitlab
            - *glab
            - *glob
            - *joblog
            - *proto
            - *store
            - *text
            - &triage gitlab.com/artifact-proxy/artifact-proxy/internal/triage$
            - &wiring gitlab.com/artifact-proxy/artifact-proxy/internal/wiring$
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        daemon:
          list-mode: lax
          files: ["**/internal/daemon/**", "!$test"]
          allow:
            - *budget
            - *flags
            - &listen gitlab.com/artifact-proxy/artifact-proxy/internal/listen$
            - &telemetry gitlab.com/artifact-proxy/artifact-proxy/internal/telemetry$
            - *wiring
          deny: [*no-module, *no-grpc, *no-mcp, *no-aws, *no-gcp]
        tools:
          list-mode: lax
          files: ["**/internal/tools/**", "!$test"]
          allow:
            - *authz
            - *budget
            - *client
            - *entrypath
            - *gitlab
            - *glob
            - *joblog
            - &picture gitlab.com/artifact-proxy/artifact-proxy/internal/picture$
            - *proto
            - *text
            - *triage
          deny: [*no-module, *no-grpc, *no-aws, *no-gcp]
        mcpserver:
          list-mode: lax
          files: ["**/internal/mcpserver/**", "!$test"]
          allow:
            - *authz
            - *budget
            - *gitlab
            - *telemetry
            - &tools gitlab.com/artifact-proxy/artifact-proxy/internal/tools$
          deny: [*no-module, *no-grpc, *no-aws, *no-gcp]
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^authz\.(Own.*|Download.*)$
          msg: this grant skips the AI exclusion rules, so only the command line may use it
        - pattern: \.(New)?ArchiveServiceClient$
          msg: the gRPC stub needs no grant, so only package client may use it
    errcheck:
      exclude-functions:
        - (io.Closer).Close
        - (io.ReadCloser).Close
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      # Only io.EOF itself ends a stream: a wrapped one is a failure.
      - linters: [errorlint]
        source: '[!=]= io\.EOF'
      - linters: [forbidigo]
        path: (_test\.go$|^test/)
      - linters: [forbidigo]
        path: ^internal/(cli|authz)/
        text: exclusion rules
      - linters: [forbidigo]
        path: ^internal/client/
        text: gRPC stub

formatters:
  enable: [gofmt, goimports]
