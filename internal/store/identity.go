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
		"x-amz-s3session-token", "x-amz-region-set", // S3 Express and multi-region access points
		"x-goog-algorithm", "x-goog-credential", "x-goog-date", "x-goog-expires", "x-goog-signedheaders", "x-goog-signature", // GCS
		"x-oss-signature-version", "x-oss-credential", "x-oss-date", "x-oss-expires", "x-oss-additional-headers", "x-oss-signature", "x-oss-security-token", // Aliyun
		"awsaccesskeyid", "googleaccessid", "ossaccesskeyid", "security-token", "signature", "expires", // The older schemes of all three.
		"temp_url_sig", "temp_url_expires", "temp_url_prefix", "temp_url_ip_range", // Swift
		"keyname", "key-pair-id", "policy": // Google's CDN and CloudFront
		return true
	case "sig", "sp", "st", "se", "sr", "spr", "sv", "sip", "si", "ss", "srt", "sdd", "ses",
		"skoid", "sktid", "skt", "ske", "sks", "skv", "saoid", "suoid", "scid":
		return azure // Elsewhere, names this short may well choose an object.
	}
	return false
}
