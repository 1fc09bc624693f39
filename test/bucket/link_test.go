package bucket_test

import (
	"fmt"
	"io"
	"net/http"
	"sync"
	"testing"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
)

// download fetches size bytes over link with each of n requests at once.
func download(tb testing.TB, link bucket.Link, n, size int) time.Duration {
	b := bucket.New(bucket.Options{Public: true})
	defer b.Close()
	b.SetLink(link)
	b.Put("a", make(bucket.Bytes, size))
	began := time.Now()
	var requests sync.WaitGroup
	for range n {
		requests.Go(func() {
			resp, err := send(tb.Context(), http.MethodGet, b.ObjectURL("a"))
			if err != nil {
				tb.Error(err)
				return
			}
			defer resp.Body.Close()
			if got, err := io.Copy(io.Discard, resp.Body); err != nil || got != int64(size) {
				tb.Errorf("got %d bytes, %v", got, err)
			}
		})
	}
	requests.Wait()
	return time.Since(began)
}

// Only the least time is checked, which load cannot break.
func TestLaptopLineIsShared(t *testing.T) {
	// Five megabits take 100 ms, and a sleep may end half a millisecond early.
	if took := download(t, bucket.Laptop, 5, 125_000); took < 149*time.Millisecond {
		t.Errorf("took %v, want 150 ms", took)
	}
}

// BenchmarkLaptop shows how true the link is: each row should take 250 ms.
func BenchmarkLaptop(b *testing.B) {
	for _, n := range []int{1, 10} {
		b.Run(fmt.Sprint(n, " requests"), func(b *testing.B) {
			for b.Loop() {
				download(b, bucket.Laptop, n, 1_250_000/n)
			}
		})
	}
}
