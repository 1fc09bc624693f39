package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
)

const (
	// requestBytes is what an ordinary request takes with its connection, and
	// headerBytes what each of its headers adds, however short.
	requestBytes, headerBytes = 48 << 10, 128
	// maxBodyBytes holds any call: its longest argument is a path or a cursor.
	maxBodyBytes = 128 << 10
	// bodyCopies of a request's body are made as the SDK decodes it.
	bodyCopies = 16
	// maxBatch bounds the messages in one request of an old client.
	maxBatch = 16
	// replyBytes is what it takes to send any reply but a tool's result, for which
	// the tool makes room. The longest is the list of tools.
	replyBytes = 64 << 10
)

// An endpoint answers HTTP requests. It learns who is calling before it spends
// anything on a request, and then spends that caller's share.
type endpoint struct {
	server *Server
	config HTTPConfig
	hosts  hostList
	users  *authz.Users
	lobby  *lobby
	// Only an event stream can carry progress, and plain JSON costs less.
	plain, streaming http.Handler
}

func (s *Server) newEndpoint(config HTTPConfig, lobby *lobby) *endpoint {
	handler := func(plain bool) http.Handler {
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.mcp }, &mcp.StreamableHTTPOptions{
			Stateless: true, JSONResponse: plain,
			// It would refuse the public name that nginx on this host passes on.
			DisableLocalhostProtection: true,
		})
	}
	return &endpoint{
		server: s, config: config, hosts: newHostList(config), lobby: lobby,
		users: authz.NewUsers(config.GitLab, config.OAuthClientID), plain: handler(true), streaming: handler(false),
	}
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch path := strings.TrimSuffix(r.URL.Path, "/"); {
	case !e.hosts.admitsHost(r.Host):
		http.Error(w, "This Host is not allowed. The operator can add it with --allowed-host.", http.StatusForbidden)
	case !e.hosts.admitsOrigin(r.Header.Get("Origin"), r.Host):
		http.Error(w, "This Origin is not allowed. The operator can add its host with --allowed-host.", http.StatusForbidden)
	case isMetadataPath(path):
		e.serveMetadata(w, r)
	case path != endpointPath:
		http.Error(w, "MCP is served at /mcp.", http.StatusNotFound)
	default:
		e.serveMCP(w, r)
	}
}

func (e *endpoint) serveMCP(w http.ResponseWriter, r *http.Request) {
	cred, asked := credential(r), time.Now()
	from := caller{credential: func() gitlab.Credential { return cred }, ctx: r.Context()}
	if cred.Anonymous() {
		e.turnAway(w, r, errNoToken)
		return
	}
	identify := func() bool {
		if e.config.DryRun && e.config.OAuthClientID == "" {
			return true
		}
		var err error
		if from.Identity, err = e.users.Identify(r.Context(), cred); err != nil {
			e.turnAway(w, r, err)
		}
		return err == nil
	}
	var remembered bool
	if from.Identity, remembered = e.users.Recall(cred); !remembered && !identify() {
		return
	}

	lease := e.server.lease(r.Context(), from.Share)
	defer lease.Release()
	messages, refused := e.read(r, lease)
	if refused != nil {
		http.Error(w, refused.text, refused.status)
		return
	}
	// A tool call asks GitLab by itself. Connecting must not rest on memory either.
	if remembered && slices.ContainsFunc(messages, message.connects) && !identify() {
		return
	}

	written, done := context.WithCancel(context.WithoutCancel(r.Context()))
	defer done()
	writer := &revocableWriter{ResponseWriter: w, turnAway: func(cause error) { e.turnAway(w, r, cause) }}
	from.response = &response{asked: asked, written: written, revoke: func(cause error) { writer.refusal.Store(&cause) }}
	handler := e.plain
	if slices.ContainsFunc(messages, message.wantsProgress) {
		w.Header().Set("X-Accel-Buffering", "no")
		handler = e.streaming
	}
	handler.ServeHTTP(writer, r.WithContext(from.context()))
}

// A message is what is read of a JSON-RPC message before the SDK gets it.
type message struct {
	Method string `json:"method"`
	Params struct {
		Meta struct {
			ProgressToken json.RawMessage `json:"progressToken"`
		} `json:"_meta"`
	} `json:"params"`
}

func (m message) connects() bool {
	return m.Method == "initialize" || m.Method == "server/discover" || m.Method == "tools/list"
}

func (m message) wantsProgress() bool {
	return m.Method == "tools/call" && m.Params.Meta.ProgressToken != nil
}

// A refusal is an HTTP error.
type refusal struct {
	status int
	text   string
}

// read moves r from the lobby to its caller's share, and returns its messages. It
// leaves the body for the SDK to read again, which also reports what is malformed.
func (e *endpoint) read(r *http.Request, spend budget.Budget) ([]message, *refusal) {
	var (
		tooLong = &refusal{http.StatusRequestEntityTooLarge, "A request may be at most 128 KiB."}
		busy    = &refusal{http.StatusTooManyRequests, "Your other requests hold all the memory that you may have. Try again shortly."}
	)
	size := r.ContentLength
	if size > maxBodyBytes {
		return nil, tooLong
	} else if size < 0 {
		size = maxBodyBytes
	}
	if _, err := spend.Reserve(r.Context(), requestBytes+headerBytes*int64(len(r.Header))+bodyCopies*size); err != nil {
		return nil, busy
	}
	e.lobby.leave(r.Context().Value(connKey{}).(net.Conn))

	body, err := io.ReadAll(io.LimitReader(r.Body, maxBodyBytes+1))
	if err != nil {
		return nil, &refusal{http.StatusBadRequest, "The request's body did not arrive."}
	} else if len(body) > maxBodyBytes {
		return nil, tooLong
	}
	r.Body = io.NopCloser(bytes.NewReader(body))

	// Decoding into an array drops what does not fit.
	var batch [maxBatch + 1]json.RawMessage
	if json.Unmarshal(body, &batch) != nil {
		batch[0] = body
	}
	if batch[maxBatch] != nil {
		return nil, &refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("A batch may hold at most %d messages.", maxBatch)}
	}
	messages := make([]message, slices.IndexFunc(batch[:], func(raw json.RawMessage) bool { return raw == nil }))
	for i := range messages {
		_ = json.Unmarshal(batch[i], &messages[i])
	}
	if len(messages) > 1 {
		if _, err := spend.Reserve(r.Context(), replyBytes*int64(len(messages))); err != nil {
			return nil, busy
		}
	}
	return messages, nil
}
