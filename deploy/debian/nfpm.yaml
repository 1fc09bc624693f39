# scripts/release sets the variables, and runs nfpm in the repository's root.
name: artifact-proxy
version: ${VERSION}
arch: ${ARCH}
section: devel
maintainer: The artifact-proxy authors
license: MIT
description: |
  Read files inside CI artifact archives without downloading them
  A gRPC service, an MCP server for GitLab and a command-line tool.
recommends: [ca-certificates]
umask: 0o022
contents:
  - { src: "${BINARIES}/artifact*", dst: /usr/bin/, expand: true }
  - { src: "${COMPLETIONS}/artifact.bash", dst: /usr/share/bash-completion/completions/artifact, expand: true }
  - { src: "${COMPLETIONS}/_artifact", dst: /usr/share/zsh/vendor-completions/_artifact, expand: true }
  - { src: "${COMPLETIONS}/artifact.fish", dst: /usr/share/fish/vendor_completions.d/artifact.fish, expand: true }
  - { src: deploy/systemd/*.service, dst: /usr/lib/systemd/system/ }
  - { src: deploy/systemd/*.env, dst: /etc/artifact-proxy/, type: config|noreplace, file_info: { mode: 0o600 } }
  - { src: deploy/nginx/artifact-mcp.conf, dst: /etc/artifact-proxy/nginx.conf, type: config|noreplace }
  - { src: docs/*, dst: /usr/share/doc/artifact-proxy/ }
  - { src: LICENSE, dst: /usr/share/doc/artifact-proxy/copyright }
scripts:
  postinstall: deploy/debian/postinst
  preremove: deploy/debian/prerm
