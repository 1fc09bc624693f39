# These checks call sample tools that only an SDK's test server has.
server:
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  - server-stateless:sep-2575-http-server-no-independent-requests-on-stream
  - server-stateless:sep-2575-server-no-log-without-loglevel
  # The SDK answers prompts/list with an empty list, which the caching scenario demands.
  - server-stateless:sep-2575-server-declares-prompts-in-discover
