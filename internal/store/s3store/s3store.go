// Package s3store reads s3://bucket/key from Amazon S3 or a compatible store.
package s3store

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/internal/lazy"
)

const (
	// defaultRegion suits most compatible stores. Amazon replies with the right one.
	defaultRegion = "us-east-1"
	// loadTimeout is what the SDK allows its slowest source, a credential process.
	loadTimeout = time.Minute
)

var errNoCredentials = fmt.Errorf("%w: no AWS credentials could be had; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, or check the role or login in use", store.ErrDenied)

// Config overrides the standard AWS variables and files, which also supply the
// credentials. The zero value leaves everything to them.
type Config struct {
	// Region is tried first; a bucket that names another is read from there.
	// Endpoint is the URL of a compatible store.
	Region, Endpoint string
	// PathStyle puts the bucket in the path and not in the host name.
	PathStyle bool
	// Transport carries the reads, unless AWS_CA_BUNDLE names whom to trust.
	// Nil means [store.NewTransport].
	Transport http.RoundTripper
}

// A Backend is a [store.Backend] for the s3 scheme.
type Backend struct {
	client  func(context.Context) (*s3.Client, error)
	regions sync.Map // From a bucket's name to the region that it asked for.
}

// New returns a Backend that loads its settings on first use.
func New(config Config) *Backend {
	return &Backend{client: lazy.Value(config.newClient)}
}

func (c Config) newClient() (*s3.Client, error) {
	ctx, cancel := context.WithTimeout(context.Background(), loadTimeout)
	defer cancel()
	loaded, err := awsconfig.LoadDefaultConfig(ctx,
		awsconfig.WithRegion(c.Region), awsconfig.WithDefaultRegion(defaultRegion), awsconfig.WithLogger(logging.Nop{}))
	if err != nil {
		// The SDK's errors can quote the files, which hold keys.
		return nil, fmt.Errorf("%w: the AWS settings cannot be loaded; check AWS_PROFILE, the other AWS_* variables and the files they name", store.ErrDenied)
	}
	// The SDK chooses its source of credentials once, so keep only one that works.
	if err := checkCredentials(ctx, loaded.Credentials); err != nil {
		return nil, err
	}
	client := store.NewClient(c.Transport)
	// The SDK applies a CA bundle only to a client of its own.
	if own, ok := loaded.HTTPClient.(*awshttp.BuildableClient); ok {
		if trust := own.GetTransport().TLSClientConfig; trust != nil && trust.RootCAs != nil {
			client.Transport = store.NewTransport(&tls.Config{RootCAs: trust.RootCAs})
		}
	}
	return s3.NewFromConfig(loaded, func(o *s3.Options) {
		if c.Endpoint != "" {
			o.BaseEndpoint = &c.Endpoint
		}
		o.UsePathStyle = c.PathStyle
		o.HTTPClient = client
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		// Some stores send the whole object's checksum with a range of it.
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.APIOptions = append(o.APIOptions, leaveAcceptEncodingUnsigned)
	}), nil
}

// leaveAcceptEncodingUnsigned has the SDK set that header after signing. GCS and
// many proxies alter it, which would break the signature.
func leaveAcceptEncodingUnsigned(stack *middleware.Stack) error {
	const id = "DisableAcceptEncodingGzip"
	if _, ok := stack.Finalize.Get(id); !ok {
		return nil // Not every operation has it.
	}
	setHeader, err := stack.Finalize.Remove(id)
	if err != nil {
		return err
	}
	return stack.Finalize.Add(setHeader, middleware.After)
}

// checkCredentials leaves out the SDK's error, which can quote the output of a
// credential process.
func checkCredentials(ctx context.Context, provider aws.CredentialsProvider) error {
	if _, err := provider.Retrieve(ctx); err != nil {
		return cmp.Or(ctx.Err(), errNoCredentials)
	}
	return nil
}

// Get implements [store.Backend].
func (b *Backend) Get(ctx context.Context, req store.Request) (*store.Reply, error) {
	client, err := b.client(ctx)
	if err != nil {
		return nil, err
	}
	options := client.Options()
	if err := checkCredentials(ctx, options.Credentials); err != nil {
		return nil, err
	}
	bucket, region := req.URL.Host, options.Region
	if known, ok := b.regions.Load(bucket); ok {
		region = known.(string)
	}
	input := &s3.GetObjectInput{
		Bucket: &bucket,
		Key:    new(strings.TrimPrefix(req.URL.Path, "/")),
		Range:  new(store.RangeHeader(req.Offset, req.Length)),
	}
	if strings.HasPrefix(req.Tag, `"`) { // Any other tag is not an ETag.
		input.IfMatch = &req.Tag
	}
	output, err := client.GetObject(ctx, input, func(o *s3.Options) { o.Region = region })
	if err != nil {
		return nil, cmp.Or(ctx.Err(), b.explain(err, bucket, region))
	}
	return store.ReplyFrom(awsmiddleware.GetRawResponse(output.ResultMetadata).(*smithyhttp.Response).Response)
}

// explain turns an error of the SDK, which quotes the reply's body and any
// signature in it, into one of package store.
func (b *Backend) explain(err error, bucket, region string) error {
	failed, ok := errors.AsType[*smithyhttp.ResponseError](err)
	switch {
	case !ok:
		return fmt.Errorf("%w: no S3 request can be made from this bucket name, region and endpoint", store.ErrInvalid)
	case failed.HTTPStatusCode() == 0:
		return failed.Err
	}
	if actual := cmp.Or(failed.Response.Header.Get("X-Amz-Bucket-Region"), region); actual != region && smithyhttp.ValidHostLabel(actual) {
		b.regions.Store(bucket, actual)
		return fmt.Errorf("the bucket is in the region %s; set AWS_REGION to it", actual) // Passing, so tried again.
	}
	var code string
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		code = refusal.ErrorCode()
	}
	failure := store.CodedError(failed.HTTPStatusCode(), failed.Response.Header, code)
	switch code {
	case "PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException":
		return fmt.Errorf("%w: the bucket is not in the region %s; set AWS_REGION to its region", failure, region)
	}
	return failure
}
