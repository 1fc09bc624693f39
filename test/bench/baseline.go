package main

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/flate"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
)

// A method is how another program reads a remote zip, rendered on archive/zip.
type method func(url string) (*openZip, error)

// An openZip is a parsed directory, and the way to its files' content.
type openZip struct {
	files []*zip.File
	// byName is nil where a directory serves only one call, and so is scanned.
	byName map[string]*zip.File
	open   func(*zip.File) (io.ReadCloser, error)
	close  func()
}

// workhorseMethod learns the size from a plain GET, and caches nothing.
func workhorseMethod(client *http.Client) method {
	return func(url string) (*openZip, error) {
		resp, err := get(client, url, "") //nolint:bodyclose // The stream owns it.
		if err != nil {
			return nil, err
		}
		stream := &seekingStream{client: client, url: url, body: resp.Body}
		directory, err := zip.NewReader(stream, resp.ContentLength)
		if err != nil {
			stream.close()
			return nil, err
		}
		return &openZip{files: directory.File, open: (*zip.File).Open, close: stream.close}, nil
	}
}

// downloadMethod fetches the whole archive into memory, and extracts only what
// is asked for.
func downloadMethod(client *http.Client) method {
	return func(url string) (*openZip, error) {
		resp, err := get(client, url, "")
		if err != nil {
			return nil, err
		}
		defer resp.Body.Close()
		data := make([]byte, resp.ContentLength)
		if _, err := io.ReadFull(resp.Body, data); err != nil {
			return nil, err
		}
		directory, err := zip.NewReader(bytes.NewReader(data), resp.ContentLength)
		if err != nil {
			return nil, err
		}
		return &openZip{files: directory.File, open: (*zip.File).Open, close: func() {}}, nil
	}
}

// pagesMethod caches each parsed directory. A file then takes one request for its
// header, the first time, and one for its data.
func pagesMethod(client *http.Client) method {
	var mu sync.Mutex
	cache := map[string]*openZip{}
	return func(url string) (z *openZip, err error) {
		mu.Lock()
		defer mu.Unlock()
		if z = cache[url]; z == nil {
			z, err = (&pagesArchive{client: client, url: url}).load()
			cache[url] = z
		}
		return z, err
	}
}

type pagesArchive struct {
	client    *http.Client
	url       string
	loading   *seekingStream // Set while the directory is read.
	offsets   sync.Map       // From a *zip.File to where its data starts.
	inflaters sync.Pool
}

func (a *pagesArchive) load() (*openZip, error) {
	resp, err := get(a.client, a.url, byteRange(0, 1))
	if err != nil {
		return nil, err
	}
	_, _ = io.Copy(io.Discard, resp.Body) // Only to keep the connection.
	resp.Body.Close()
	_, total, _ := strings.Cut(resp.Header.Get("Content-Range"), "/")
	size, err := strconv.ParseInt(total, 10, 64)
	if err != nil {
		return nil, err
	}
	a.loading = &seekingStream{client: a.client, url: a.url}
	directory, err := zip.NewReader(a, size)
	a.loading.close()
	a.loading = nil
	if err != nil {
		return nil, err
	}
	return &openZip{files: directory.File, byName: indexByName(directory), open: a.open, close: func() {}}, nil
}

func indexByName(directory *zip.Reader) map[string]*zip.File {
	byName := make(map[string]*zip.File, len(directory.File))
	for _, f := range directory.File {
		byName[f.Name] = f
	}
	return byName
}

func (a *pagesArchive) ReadAt(p []byte, off int64) (int, error) {
	if a.loading != nil {
		return a.loading.ReadAt(p, off)
	}
	resp, err := get(a.client, a.url, byteRange(off, int64(len(p))))
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	return io.ReadFull(resp.Body, p)
}

func (a *pagesArchive) open(f *zip.File) (io.ReadCloser, error) {
	offset, known := a.offsets.Load(f)
	if !known {
		var err error
		if offset, err = f.DataOffset(); err != nil {
			return nil, err
		}
		a.offsets.Store(f, offset)
	}
	resp, err := get(a.client, a.url, byteRange(offset.(int64), int64(f.CompressedSize64)))
	if err != nil {
		return nil, err
	}
	if f.Method == zip.Store {
		return resp.Body, nil
	}
	r, pooled := a.inflaters.Get().(*inflater)
	if !pooled {
		r = &inflater{Reader: flate.NewReader(nil), input: bufio.NewReader(nil), pool: &a.inflaters}
	}
	r.body = resp.Body
	r.input.Reset(resp.Body)
	return r, r.Reader.(flate.Resetter).Reset(r.input, nil)
}

// An inflater goes back to its pool when closed.
type inflater struct {
	io.Reader
	input *bufio.Reader
	body  io.Closer
	pool  *sync.Pool
}

func (r *inflater) Close() error {
	defer r.pool.Put(r)
	return r.body.Close()
}

// A seekingStream reads on through one response, and opens "bytes=N-" at a seek.
type seekingStream struct {
	client   *http.Client
	url      string
	body     io.ReadCloser
	position int64
}

// shortSeek is the longest seek forward that is made by reading.
const shortSeek = 1 << 10

func (s *seekingStream) ReadAt(p []byte, off int64) (int, error) {
	if skip := off - s.position; s.body == nil || skip < 0 || skip > shortSeek {
		s.close()
		resp, err := get(s.client, s.url, fmt.Sprintf("bytes=%d-", off)) //nolint:bodyclose // The next seek closes it.
		if err != nil {
			return 0, err
		}
		s.body = resp.Body
	} else if _, err := io.CopyN(io.Discard, s.body, skip); err != nil {
		return 0, err
	}
	n, err := io.ReadFull(s.body, p)
	s.position = off + int64(n)
	return n, err
}

func (s *seekingStream) close() {
	if s.body != nil {
		s.body.Close()
		s.body = nil
	}
}

func byteRange(off, n int64) string { return fmt.Sprintf("bytes=%d-%d", off, off+n-1) }

// get asks for a range, or with "" for everything.
func get(client *http.Client, url, byteRange string) (*http.Response, error) {
	req, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	if byteRange != "" {
		req.Header.Set("Range", byteRange)
	}
	resp, err := client.Do(req)
	if err == nil && resp.StatusCode != http.StatusOK && resp.StatusCode != http.StatusPartialContent {
		resp.Body.Close()
		return nil, fmt.Errorf("the answer is %s", resp.Status)
	}
	return resp, err
}

func download(client *http.Client, url, byteRange string, w io.Writer) error {
	resp, err := get(client, url, byteRange)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return copyAll(w, resp.Body)
}
