package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

// Go never sends a request for loopback to a proxy, so GitLab and the bucket get
// reserved names, which only the test's proxy knows.
const gitlabName, storageName = "gitlab.test", "storage.test"

// newCertificate returns a certificate that is its own authority, and its files.
func newCertificate(t *testing.T) (pair tls.Certificate, certFile, keyFile string) {
	certFile, keyFile = fixture.Certificate(t.TempDir(), gitlabName, storageName)
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	check(t, err)
	return pair, certFile, keyFile
}

func writeFile(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, data, 0o600))
	return path
}

// startProxy starts a forward proxy that leads to the world's GitLab and bucket,
// under their reserved names and the given scheme, and nowhere else.
func (w *world) startProxy(scheme string, certificate tls.Certificate) (proxyURL string) {
	origins := map[string]string{gitlabName: w.gitlab.URL, storageName: w.bucket.URL}
	sites := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			origin, _ := url.Parse(origins[r.In.Host]) // Any other name gives an empty URL, and so a 502.
			r.SetURL(origin)
		},
		ModifyResponse: func(resp *http.Response) error {
			if rest, ok := strings.CutPrefix(resp.Header.Get("Location"), w.bucket.URL); ok {
				resp.Header.Set("Location", scheme+"://"+storageName+rest)
			}
			return nil
		},
	}
	secure := httptest.NewUnstartedServer(sites)
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	secure.Config.ErrorLog = log.New(io.Discard, "", 0) // A refused handshake is expected.
	secure.StartTLS()
	w.t.Cleanup(secure.Close)

	proxy := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			sites.ServeHTTP(rw, r)
		} else if err := tunnel(rw, secure.Listener.Addr().String()); err != nil {
			w.t.Error(err)
		}
	}))
	w.t.Cleanup(proxy.Close)
	return proxy.URL
}

func tunnel(rw http.ResponseWriter, address string) error {
	far, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer far.Close()
	near, _, err := http.NewResponseController(rw).Hijack()
	if err != nil {
		return err
	}
	defer near.Close()
	// Either side's leaving ends the tunnel, and is no fault.
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(far, near)
		far.Close()
	}()
	_, _ = io.Copy(near, far)
	return nil
}

func TestPrivateCAAndProxyVariables(t *testing.T) {
	t.Parallel()
	certificate, caFile, _ := newCertificate(t)
	for name, tt := range map[string]struct {
		scheme, ca  string
		separate    bool
		serviceArgs []string
		refusal     string
	}{
		"HTTP_PROXY":               {scheme: "http", separate: true},
		"HTTPS_PROXY, embedded":    {scheme: "https", ca: caFile},
		"HTTPS_PROXY with --proxy": {scheme: "https", ca: caFile, separate: true},
		"GitLab is not trusted":    {scheme: "https", refusal: "GITLAB_CA_CERT_PATH"},
		"storage is not trusted":   {scheme: "https", ca: caFile, separate: true, serviceArgs: []string{"--ca-cert="}, refusal: "certificate"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			config := stack.Config{
				GitLabURL: tt.scheme + "://" + gitlabName, ServiceArgs: tt.serviceArgs,
				Env: []string{strings.ToUpper(tt.scheme) + "_PROXY=" + w.startProxy(tt.scheme, certificate), "GITLAB_CA_CERT_PATH=" + tt.ca},
			}
			if tt.separate {
				config.Allow = []string{tt.scheme + "://" + storageName}
			}
			w.start(config)
			args := file(w.upload(sample()), sampleName)
			if tt.refusal == "" {
				w.wantFile(args, []byte(fixture.SampleText))
				return
			}
			w.wantRefusal("get_artifact_file", args, tt.refusal)
			w.wantCost("the refusal", 0, 0)
		})
	}
}

func TestTLSOnBothHops(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	certificate, cert, key := newCertificate(t)
	serveTLS := []string{"--tls-cert=" + cert, "--tls-key=" + key}
	secret := []string{"ARTIFACT_PROXY_TOKEN_FILE=" + writeFile(t, []byte(stack.Secret+"\n"))}
	proxy := w.serve("artifact-proxy", secret, append(serveTLS, "--tls-client-ca="+cert, "--allow="+w.bucket.URL)...)
	front := w.serve("artifact-mcp", secret, append(serveTLS, "--gitlab-url="+w.gitlab.URL,
		"--proxy="+proxy.Address, "--proxy-tls-ca="+cert, "--proxy-tls-cert="+cert, "--proxy-tls-key="+key)...)

	roots := x509.NewCertPool()
	roots.AddCert(certificate.Leaf)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	defer transport.CloseIdleConnections()
	_, body := post(t, transport, "https://"+front.Address+"/mcp", map[string]string{"PRIVATE-TOKEN": devToken}, file(w.upload(sample()), sampleName))
	wantPhrases(t, body, strings.TrimSpace(fixture.SampleText))
}

// serve starts one command, for a test that needs more than [world.start] offers.
func (w *world) serve(name string, env []string, args ...string) *stack.Process {
	p, err := w.bin.Serve(name, env, args...)
	check(w.t, err)
	w.t.Cleanup(func() {
		check(w.t, p.Stop())
		w.wantNoSecret("the log", p.Log())
	})
	return p
}

// post calls get_artifact_file as a bare HTTP client would.
func post(t *testing.T, transport http.RoundTripper, endpoint string, header map[string]string, args stack.Args) (status int, body string) {
	t.Helper()
	arguments, err := json.Marshal(args)
	check(t, err)
	call := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get_artifact_file","arguments":` + string(arguments) + `}}`
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, endpoint, strings.NewReader(call))
	check(t, err)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	for name, value := range header {
		req.Header.Set(name, value)
	}
	req.Host = header["Host"]
	resp, err := transport.RoundTrip(req)
	check(t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	check(t, err)
	return resp.StatusCode, string(data)
}

func TestTraces(t *testing.T) {
	t.Parallel()
	t.Run("embedded", func(t *testing.T) { testTraces(t, false) })
	t.Run("with --proxy", func(t *testing.T) { testTraces(t, true) })
}

func testTraces(t *testing.T, separate bool) {
	var (
		mu    sync.Mutex
		spans []byte
	)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // A body cut short fails the checks below.
		mu.Lock()
		defer mu.Unlock()
		spans = append(spans, body...)
	}))
	defer collector.Close()

	w := newWorld(t)
	config := stack.Config{HTTP: true, Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL}}
	if separate {
		config.Allow = w.prefixes()
	}
	w.start(config)
	for _, storage := range storageModes {
		w.bucket.FailNext(1, bucket.Fault{Drop: storage == fakegitlab.Redirect})
		w.wantFile(file(w.addJob(fakegitlab.Job{Archive: bucket.Bytes(sample()), Storage: storage}), sampleName), []byte(fixture.SampleText))
	}
	w.wantRefusal("get_artifact_file", stack.Args{"url": w.gitlab.JobURL(1) + "?private_token=" + devToken, "artifact_path": "nothing"}, "not found")
	check(t, w.Close()) // Both send their spans as they stop.

	mu.Lock()
	defer mu.Unlock()
	wantPhrases(t, string(spans), "artifact-mcp", "get_artifact_file", "ReadText")
	if separate {
		wantPhrases(t, string(spans), "artifact-proxy")
	}
	w.wantNoSecret("a trace", string(spans))
}
