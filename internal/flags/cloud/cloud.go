// Package cloud declares the flags of the S3 and GCS back ends. It stands apart
// from package flags so that a command that reads only HTTP links no cloud SDK.
package cloud

import (
	"net/http"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/gcsstore"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/s3store"
)

// Flags override the SDKs' own variables and files, which hold the credentials.
type Flags struct {
	S3Region     string `name:"s3-region" placeholder:"REGION" group:"Cloud storage" help:"Region to try first for s3:// (default: from the AWS settings)."`
	S3Endpoint   string `name:"s3-endpoint" placeholder:"URL" group:"Cloud storage" help:"Address of an S3-compatible store."`
	S3PathStyle  bool   `name:"s3-path-style" group:"Cloud storage" help:"Put the bucket in the path and not in the host name."`
	GCSEndpoint  string `name:"gcs-endpoint" placeholder:"URL" group:"Cloud storage" help:"Address to use for gs:// in place of Google's."`
	GCSAnonymous bool   `name:"gcs-anonymous" group:"Cloud storage" help:"Read gs:// without credentials."`
}

// Backends returns the back ends for http, https, s3 and gs. None looks for
// credentials before its first use.
func (f Flags) Backends(transport http.RoundTripper, allow store.AllowList) map[string]store.Backend {
	backends := store.HTTPBackends(transport, allow)
	backends["s3"] = s3store.New(s3store.Config{Region: f.S3Region, Endpoint: f.S3Endpoint, PathStyle: f.S3PathStyle, Transport: transport})
	backends["gs"] = gcsstore.New(gcsstore.Config{Endpoint: f.GCSEndpoint, Anonymous: f.GCSAnonymous, Transport: transport})
	return backends
}
