package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
)

const (
	workhorse     = "Workhorse's method"
	pages         = "Pages' method"
	wholeDownload = "Whole download"
)

type baselineRequest struct {
	URL   string
	Query query
}

// baseline is the way of one of the three methods, served over HTTP.
func baseline(name string) way {
	return way{name: name, start: func(b *bench) (*reader, error) {
		server, err := startSelf(name)
		if err != nil {
			return nil, err
		}
		origin, err := server.out.ReadString('\n')
		if err != nil {
			return nil, errors.Join(err, server.close())
		}
		ask := func(t *trial, j job, q query) error {
			request, err := json.Marshal(baselineRequest{j.signedURL, q})
			if err != nil {
				return err
			}
			return download(b.http, strings.TrimSpace(origin)+"?"+url.QueryEscape(string(request)), "", t)
		}
		return &reader{ask: ask, peak: server.peak, close: server.close}, nil
	}}
}

// serveBaseline prints its address, and serves until its input ends.
func serveBaseline(name string) error {
	client := newHTTPClient()
	open := map[string]method{workhorse: workhorseMethod(client), pages: pagesMethod(client), wholeDownload: downloadMethod(client)}[name]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := open.serve(w, r); err != nil {
			log.Printf("%s: %v", name, err)
			panic(http.ErrAbortHandler)
		}
	}))
	defer server.Close()
	fmt.Println(server.URL)
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

func (open method) serve(w http.ResponseWriter, r *http.Request) error {
	text, err := url.QueryUnescape(r.URL.RawQuery)
	if err != nil {
		return err
	}
	var request baselineRequest
	if err := json.Unmarshal([]byte(text), &request); err != nil {
		return err
	}
	z, err := open(request.URL)
	if err != nil {
		return err
	}
	defer z.close()
	w.Header().Set("Content-Type", "application/octet-stream")
	return z.answer(w, request.Query)
}
