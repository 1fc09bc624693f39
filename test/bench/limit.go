package main

import (
	"cmp"
	"io"
	"math"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
)

// machine holds the speed of loopback, in bytes per second.
type machine struct{ loopback float64 }

// work is the least that an answer takes of the network.
type work struct {
	trips   int
	fetched int64
}

// limit returns the least time for w. Any number of requests may
// run at once, so the bandwidth is that of the line or the machine.
func (b *bench) limit(w work) time.Duration {
	seconds := float64(w.fetched) / cmp.Or(float64(b.link.SharedRate), b.machine.loopback)
	return time.Duration(w.trips)*b.link.Delay + time.Duration(seconds*float64(time.Second))
}

// calibrate needs a bucket with no delay.
func (b *bench) calibrate() (m machine, err error) {
	const key = "calibration"
	zeros := make(bucket.Bytes, b.segmentBytes)
	b.bucket.Put(key, zeros)
	defer b.bucket.Delete(key)
	m.loopback, err = bestRate(zeros.Size(), func() error { return download(b.http, b.bucket.SignedURL(key), "", io.Discard) })
	return m, err
}

func bestRate(size int64, pass func() error) (rate float64, err error) {
	const passes = 5
	for range passes {
		began := time.Now()
		if err := pass(); err != nil {
			return 0, err
		}
		rate = math.Max(rate, float64(size)/time.Since(began).Seconds())
	}
	return rate, nil
}
