package bucket

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	// urlLifetime is how long GitLab's signed URLs last.
	urlLifetime = 600 * time.Second

	amzDate        = "20060102T150405Z"
	signatureParam = "&X-Amz-Signature="
)

// SignedURL returns a URL that allows GET of one object for ten minutes. No
// two are alike. As on S3, it does not allow HEAD.
func (s *Server) SignedURL(key string) string { return s.Sign(http.MethodGet, key, urlLifetime) }

// Sign returns a URL that allows one method on one object for a lifetime, in
// whole seconds. It has S3's parameters, and must be used byte for byte.
func (s *Server) Sign(method, key string, lifetime time.Duration) string {
	s.mu.Lock()
	s.signed++
	serial := s.signed
	s.mu.Unlock()

	now := time.Now().UTC()
	unsigned := fmt.Sprintf("%s?X-Amz-Expires=%d&X-Amz-Date=%s&X-Amz-Algorithm=AWS4-HMAC-SHA256"+
		"&X-Amz-Credential=KEY%d%%2F%s%%2Fus-east-1%%2Fs3%%2Faws4_request&X-Amz-SignedHeaders=host",
		s.ObjectURL(key), lifetime/time.Second, now.Format(amzDate), serial, now.Format("20060102"))
	return unsigned + signatureParam + s.signature(method, unsigned)
}

// ExpireURLs expires every URL signed so far. Later ones work.
func (s *Server) ExpireURLs() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expired = s.signed
}

func (s *Server) signature(method, unsigned string) string {
	mac := hmac.New(sha256.New, []byte(s.secret))
	mac.Write([]byte(method + " " + unsigned))
	return hex.EncodeToString(mac.Sum(nil))
}

// authorize returns S3's refusal of r, or nil.
func (s *Server) authorize(r *http.Request) *refusal {
	unsigned, signature, isSigned := strings.Cut("http://"+r.Host+r.RequestURI, signatureParam)
	switch {
	case !isSigned && s.public:
		return nil
	case !isSigned:
		return &refusal{http.StatusForbidden, "AccessDenied", "Access Denied"}
	case r.Header.Get("Authorization") != "":
		return &refusal{http.StatusBadRequest, "InvalidArgument", "Only one auth mechanism allowed"}
	case signature != s.signature(r.Method, unsigned):
		// S3 repeats the signature, so a client that quotes this body leaks it.
		return &refusal{http.StatusForbidden, "SignatureDoesNotMatch", "The signature does not match. Provided: " + signature}
	}

	// The signature vouches for these parameters, so they parse.
	query := r.URL.Query()
	issued, _ := time.Parse(amzDate, query.Get("X-Amz-Date"))
	seconds, _ := strconv.Atoi(query.Get("X-Amz-Expires"))
	key, _, _ := strings.Cut(query.Get("X-Amz-Credential"), "/")
	serial, _ := strconv.ParseInt(strings.TrimPrefix(key, "KEY"), 10, 64)

	s.mu.Lock()
	defer s.mu.Unlock()
	if serial <= s.expired || time.Since(issued) >= time.Duration(seconds)*time.Second {
		return &refusal{http.StatusForbidden, "AccessDenied", "Request has expired"}
	}
	return nil
}
