package picture

import (
	"fmt"
	"image"
)

const (
	// maxAspect is the most elongated shape that is scaled whole. It takes in a
	// 16:9 screen.
	maxAspect = 1.8
	// minPartLength is about the longest side that models take without scaling.
	minPartLength = 1600
	// Neighbouring parts share at least this fraction of their length, so that each
	// line of text is whole in one of them.
	overlapShare = 10
)

// A NoPartError reports a part after an image's last.
type NoPartError struct{ Parts int }

func (e *NoPartError) Error() string { return fmt.Sprintf("the image's last part is %d", e.Parts) }

// cut returns the area of a part, counted from 1, and the number of parts. An
// image has several if it is so tall or wide that scaling it whole would leave
// its text too small to read. They are of one size, and evenly spaced.
func cut(size image.Point, part int) (area image.Rectangle, parts int, err error) {
	long, short := max(size.X, size.Y), min(size.X, size.Y)
	start, length, parts := 0, long, 1
	if long > MaxSide && float64(long) > maxAspect*float64(short) {
		length = max(minPartLength, short)
		step := length - length/overlapShare
		parts = 1 + (long-length+step-1)/step
	}
	if part > parts {
		return area, parts, &NoPartError{parts}
	}
	if part > 1 {
		start = (long - length) * (part - 1) / (parts - 1)
	}
	if size.X > size.Y {
		return image.Rect(start, 0, start+length, short), parts, nil
	}
	return image.Rect(0, start, short, start+length), parts, nil
}
