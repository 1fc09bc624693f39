package flags

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// maxSize leaves room to add and double sizes without overflow.
const maxSize = math.MaxInt64 / 4

// A Size is a number of bytes, written as 1048576, 512MiB or 2GB.
type Size int64

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n > maxSize {
		return fmt.Errorf("%q is not a size such as 1048576, 512MiB or 2GB", text)
	}
	*s = Size(n)
	return nil
}

// String rounds s to the nearest binary unit.
func (s Size) String() string {
	return strings.NewReplacer(".0 ", "", " ", "").Replace(humanize.IBytes(uint64(s)))
}
