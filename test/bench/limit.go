package main

import (
	"io"
	"math"
	"runtime"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
)

// machine holds the speeds, in bytes per second, that no reader here can beat.
type machine struct{ loopback, inflate float64 }

// work is the least that an answer takes.
type work struct {
	trips   int
	fetched int64
	// inflated bytes form one stream, unless parallel.
	inflated int64
	parallel bool
}

// limit returns the physical limit of w. Any number of requests may run at once,
// so the bandwidth is the machine's and not that of one request.
func (b *bench) limit(w work) time.Duration {
	inflate := b.machine.inflate
	if w.parallel {
		inflate *= float64(runtime.GOMAXPROCS(0))
	}
	seconds := float64(w.fetched)/b.machine.loopback + float64(w.inflated)/inflate
	return time.Duration(w.trips)*b.delay + time.Duration(seconds*float64(time.Second))
}

// calibrate needs a bucket with no delay.
func (b *bench) calibrate() (m machine, err error) {
	const key = "calibration"
	log := b.newLog(1)
	b.bucket.Put(key, bucket.Bytes(log.text))
	defer b.bucket.Delete(key)
	m.loopback, err = bestRate(log.size(), func() error { return download(b.http, b.bucket.SignedURL(key), "", io.Discard) })
	if err != nil {
		return m, err
	}
	m.inflate, err = bestRate(log.size(), log.inflate)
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
