package store_test

import (
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
)

func TestIdentity(t *testing.T) {
	const object = "https://files.test/a%20b.zip"
	for query, want := range map[string]string{
		"":  "",
		"?": "",
		"?X-Amz-Algorithm=A&X-Amz-Credential=K%2F1&X-Amz-Date=1&X-Amz-Expires=600&X-Amz-SignedHeaders=host&X-Amz-Security-Token=t&X-Amz-Signature=s": "",
		"?X-Goog-Algorithm=A&X-Goog-Credential=K&X-Goog-Date=1&generation=7&X-Goog-Expires=6&X-Goog-SignedHeaders=host&x-goog-signature=s":           "?generation=7",
		"?GoogleAccessId=a&Signature=s&Expires=1":                      "",
		"?AWSAccessKeyId=a&Signature=s&Expires=1":                      "",
		"?Expires=1&KeyName=k&Signature=s":                             "",
		"?Policy=p&Signature=s&Key-Pair-Id=k":                          "",
		"?sp=r&sv=1&sr=b&st=1&se=2&sig=s&snapshot=3":                   "?snapshot=3",
		"?versionId=1&X-Amz-Signature=s&partNumber=2":                  "?versionId=1&partNumber=2",
		"?X-Amz-Algorithm=A&X-Amz-S3session-Token=t&X-Amz-Signature=s": "",

		"?x-oss-signature-version=V&x-oss-credential=K&x-oss-date=1&x-oss-expires=6&x-oss-additional-headers=host&x-oss-security-token=t&x-oss-signature=s": "",

		"?OSSAccessKeyId=a&Expires=1&Signature=s&security-token=t&x-oss-process=p": "?x-oss-process=p",
		"?skoid=a&sktid=b&saoid=c&scid=d&sdd=1&sig=s&versionid=2":                  "?versionid=2",
		"?temp_url_sig=s&temp_url_expires=1&temp_url_prefix=p&version-id=2":        "?version-id=2",
		"?scid=1":                "?scid=1",
		"?X%2DAmz%2DSignature=s": "",
		"?file=signature&signatures=1&st=2&si=3&%zz&empty": "?file=signature&signatures=1&st=2&si=3&%zz&empty",
	} {
		if got := store.Identity(object + query); got != object+want {
			t.Errorf("Identity(%q) = %q, want %q", object+query, got, object+want)
		}
	}
}
