package store

import (
	"net/url"
	"strings"
)

// Identity returns rawURL without the query parameters that only sign it, so
// that all signed URLs of one object are equal. Parameters that choose an
// object, such as versionId and generation, stay.
func Identity(rawURL string) string {
	base, query, _ := strings.Cut(rawURL, "?")
	azure := strings.Contains("&"+query, "&sig=")
	var kept []string
	for parameter := range strings.SplitSeq(query, "&") {
		name, _, _ := strings.Cut(parameter, "=")
		if name, _ = url.QueryUnescape(name); parameter != "" && !isSignature(name, azure) {
			kept = append(kept, parameter)
		}
	}
	if len(kept) == 0 {
		return base
	}
	return base + "?" + strings.Join(kept, "&")
}

func isSignature(parameter string, azure bool) bool {
	switch strings.ToLower(parameter) {
	case "x-amz-algorithm", "x-amz-credential", "x-amz-date", "x-amz-expires", "x-amz-signedheaders", "x-amz-signature", "x-amz-security-token", // S3
		"x-goog-algorithm", "x-goog-credential", "x-goog-date", "x-goog-expires", "x-goog-signedheaders", "x-goog-signature", // GCS
		"awsaccesskeyid", "googleaccessid", "signature", "expires", // The older schemes of both.
		"keyname", "key-pair-id", "policy": // Google's CDN and CloudFront
		return true
	case "sig", "sp", "st", "se", "sr", "spr", "sv", "sip", "si", "skoid", "sktid", "skt", "ske", "sks", "skv":
		return azure // Elsewhere, names this short may well choose an object.
	}
	return false
}
