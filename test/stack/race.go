//go:build race

package stack

// Race reports whether the race detector is on. It multiplies memory and time.
const Race = true
