package flags_test

import (
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/flags"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/flags/flagstest"
)

func TestBadValuesNameTheirFlag(t *testing.T) {
	for arg := range strings.FieldsSeq(`--max-memory=512 --max-memory=lots --max-memory=-1GiB --max-memory=9EiB --max-checkpoint-bytes=1GiB
		--max-entries=0 --max-directory-bytes=0 --max-inflate-bytes=0 --max-call-time=0s --max-call-time=60 --max-inner-depth=-1
		--max-searches=0 --max-wait=-1s --stall-timeout=0s --socket-mode=888 --socket-mode=4600 --log-level=loud --log-format=xml`) {
		parsed, err := flagstest.TryParse(arg)
		if err == nil {
			err = parsed.Check()
		}
		flag, _, _ := strings.Cut(arg, "=")
		flagstest.WantError(t, err, flag)
	}
}

func TestProxyToken(t *testing.T) {
	for _, tt := range []struct{ name, value, file, want, wantErr string }{
		{name: "unset"},
		{name: "variable", value: "s3cret\n", want: "s3cret"},
		{name: "file", file: flagstest.WriteFile(t, "s3cret\n"), want: "s3cret"},
		{name: "file from Windows", file: flagstest.WriteFile(t, "s3cret\r\n"), want: "s3cret"},
		{name: "both", value: "s3cret", file: flagstest.WriteFile(t, "s3cret"), wantErr: "not both"},
		{name: "empty file", file: flagstest.WriteFile(t, "\n"), wantErr: "empty"},
		{name: "secret in place of its path", file: "s3cret", wantErr: "no such file"},
		{name: "two lines", file: flagstest.WriteFile(t, "s3cret\nmore\n"), wantErr: "one line"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Setenv("ARTIFACT_PROXY_TOKEN", tt.value)
			t.Setenv("ARTIFACT_PROXY_TOKEN_FILE", tt.file)
			got, err := flags.ProxyToken()
			if got != tt.want || (err != nil) != (tt.wantErr != "") {
				t.Fatalf("ProxyToken() = %q, %v; want %q, error %q", got, err, tt.want, tt.wantErr)
			}
			if err != nil && (!strings.Contains(err.Error(), tt.wantErr) || strings.Contains(err.Error(), "s3cret")) {
				t.Errorf("error = %v, want %q and no secret", err, tt.wantErr)
			}
		})
	}
}
