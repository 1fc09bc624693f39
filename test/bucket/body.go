package bucket

import (
	"net/http"
	"time"
)

const (
	// maxChunk is the most written at once: 1.5 ms at 90 MB/s, which is smooth
	// enough and costs few system calls.
	maxChunk = 128 << 10

	// minChunksPerSecond keeps a slow stream flowing in small steps.
	minChunksPerSecond = 100

	// shortestSleep is half the timers' granularity of a millisecond. Skipping
	// shorter sleeps keeps the error centred on zero.
	shortestSleep = 500 * time.Microsecond
)

// sendBody writes n bytes of o from off. Each chunk leaves when its last byte
// is due on a schedule fixed at the start, so a late wake-up is made good.
func (x *exchange) sendBody(o Object, off, n int64) {
	if x.r.Method == http.MethodHead {
		return
	}
	step := int64(maxChunk)
	if x.link.Rate > 0 {
		step = min(step, x.link.Rate/minChunksPerSecond+1)
	}
	if x.link.SharedRate > 0 {
		step = min(step, x.link.SharedRate/minTurnsPerSecond+1)
	}
	memory, inMemory := o.(Bytes)
	var buffer []byte
	if !inMemory {
		buffer = make([]byte, min(step, n))
	}

	for sent := int64(0); sent < n; {
		end := min(sent+step, n)
		for _, stop := range [...]int64{x.fault.CutAfter, x.fault.StallAfter} {
			if stop > sent {
				end = min(end, stop)
			}
		}
		var chunk []byte
		if inMemory {
			chunk = memory[off+sent : off+end]
		} else {
			chunk = buffer[:end-sent]
			if got, _ := o.ReadAt(chunk, off+sent); got < len(chunk) {
				panic(http.ErrAbortHandler)
			}
		}
		if x.link.Rate > 0 {
			x.sleepUntil(x.start.Add(transferTime(end, x.link.Rate)))
		}
		if x.link.SharedRate > 0 {
			x.sleepUntil(x.bookLine(end - sent))
		}
		x.write(chunk)

		sent = end
		if sent < n && sent == x.fault.StallAfter {
			x.stall()
		}
		if sent < n && sent == x.fault.CutAfter {
			panic(http.ErrAbortHandler)
		}
	}
}

func (x *exchange) write(chunk []byte) {
	x.server.mu.Lock()
	x.entry.Sent += int64(len(chunk))
	x.server.mu.Unlock()
	if _, err := x.w.Write(chunk); err != nil || http.NewResponseController(x.w).Flush() != nil {
		panic(http.ErrAbortHandler)
	}
}

// stall waits for Release, and moves the schedule on by the time that took.
func (x *exchange) stall() {
	began := time.Now()
	select {
	case <-x.released:
		x.start = x.start.Add(time.Since(began))
	case <-x.r.Context().Done():
		panic(http.ErrAbortHandler)
	}
}

func (x *exchange) sleepUntil(t time.Time) {
	wait := time.Until(t)
	if wait < shortestSleep {
		return
	}
	select {
	case <-time.After(wait):
	case <-x.r.Context().Done():
		panic(http.ErrAbortHandler)
	}
}
