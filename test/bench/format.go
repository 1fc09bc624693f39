package main

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// absent fills a cell that has no figure.
const absent = "–"

// count groups thousands.
func count[T int | int64](n T) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}

// number keeps about three digits.
func number(x float64) string {
	switch {
	case x == 0 || x >= 99.95:
		return count(int64(math.Round(x)))
	case x >= 9.995:
		return strconv.FormatFloat(x, 'f', 1, 64)
	}
	return strconv.FormatFloat(x, 'f', 2, 64)
}

func millis(d time.Duration) string { return number(float64(d) / float64(time.Millisecond)) }

func ratio(x float64) string { return number(x) + "x" }

// megabytes is for traffic and archives.
func megabytes(n int64) string {
	switch {
	case n == 0:
		return "0"
	case n < 1e6:
		return number(float64(n)/1e3) + " kB"
	}
	return number(float64(n)/1e6) + " MB"
}

// binarySize is for sizes that were chosen as whole KiB, MiB or GiB.
func binarySize(n int64) string {
	unit := 0
	for ; n >= 1<<10 && n%(1<<10) == 0; n >>= 10 {
		unit++
	}
	return count(n) + [...]string{" B", " KiB", " MiB", " GiB"}[unit]
}

func mebibytes(n int64) string {
	if n == 0 {
		return absent
	}
	return count(n >> 20)
}
