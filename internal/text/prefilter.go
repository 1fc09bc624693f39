package text

import (
	"bytes"
	"encoding/binary"
	"strings"
)

const (
	// maxGramLen is what one 32-bit load reads.
	maxGramLen = 4

	// maxStride is the widest step between samples. A wider one gains little.
	maxStride = 8

	// gramTableBits sizes the table to stay in the first-level cache.
	gramTableBits = 13

	// gramMultiplier is 2³² over the golden ratio, which spreads grams well.
	gramMultiplier = 0x9E3779B1

	// sampleWindow holds a round of eight samples at the widest stride.
	sampleWindow = 8*maxStride + maxGramLen
)

// A prefilter finds any of a set of literals without looking at every byte.
//
// A literal of n bytes holds n-q+1 grams, runs of q bytes, so a sample taken at
// that stride cannot miss them all. Samples are hashed without their case, and
// literals are compared only where the table knows the hash.
type prefilter struct {
	only       []byte // a lone short literal, which bytes.Index finds faster
	stride     int
	multiplier uint32                     // shifted so as to drop the bytes past a gram
	table      [1 << gramTableBits]uint16 // heads of lists in grams; 0 is none
	grams      []gram
}

// A gram is a place in a literal on which a sample may land.
type gram struct {
	literal
	offset int
	next   uint16
}

// newPrefilter returns nil for literals that rule nothing out.
func newPrefilter(literals literalSet) *prefilter {
	shortest := literals.shortest()
	if shortest == 0 {
		return nil
	}
	if l := literals[0]; len(literals) == 1 && shortest <= maxGramLen && strings.Trim(l.fold, "\x00") == "" {
		return &prefilter{only: []byte(l.text)}
	}
	gramLen := min(shortest, maxGramLen)
	if shortest == maxGramLen {
		gramLen-- // More false samples, but half as many in all.
	}
	f := &prefilter{
		stride:     min(shortest-gramLen+1, maxStride, maxLiterals/len(literals)),
		multiplier: uint32(gramMultiplier) << (8 * (maxGramLen - gramLen)),
		grams:      make([]gram, 1),
	}
	for _, l := range literals {
		l.text = l.text[:min(len(l.text), maxLiteralLen)]
		for offset := range f.stride {
			head := &f.table[gramHash(paddedSample([]byte(l.text[offset:])), f.multiplier)]
			f.grams = append(f.grams, gram{l, offset, *head})
			*head = uint16(len(f.grams) - 1)
		}
	}
	return f
}

func gramHash(sample, multiplier uint32) uint32 {
	return (sample | caseBit*0x01010101) * multiplier >> (32 - gramTableBits)
}

func paddedSample(p []byte) uint32 {
	if len(p) >= maxGramLen {
		return binary.LittleEndian.Uint32(p)
	}
	var padded [maxGramLen]byte
	copy(padded[:], p)
	return binary.LittleEndian.Uint32(padded[:])
}

// index returns where a literal starts in p, or -1. The first literal in p is
// on the same line, and less than maxStride bytes earlier. Comparisons are
// charged to work, as text can be made to cost one for every literal and byte.
func (f *prefilter) index(work *pace, p []byte) (int, error) {
	if f.only != nil {
		return bytes.Index(p, f.only), nil
	}
	for i := 0; i < len(p); {
		i = f.skip(p, i)
		compared := 0
		for end := min(i+8*f.stride, len(p)); i < end; i += f.stride {
			for next := f.table[gramHash(paddedSample(p[i:]), f.multiplier)]; next != 0; next = f.grams[next].next {
				if g := &f.grams[next]; g.offset <= i && g.starts(p[i-g.offset:]) {
					return i - g.offset, nil
				}
				compared++
			}
		}
		if err := work.spend(compared); err != nil {
			return -1, err
		}
	}
	return -1, nil
}

// skip returns the start of the first round of samples, from p[i], that has a
// known gram or is too near the end. This loop sets the speed of a search: it is
// unrolled, and its masks change no value but spare the bounds checks.
func (f *prefilter) skip(p []byte, i int) int {
	table, m, s := &f.table, f.multiplier, f.stride
	known := func(w *[sampleWindow]byte, at int) uint16 {
		return table[gramHash(binary.LittleEndian.Uint32(w[at:at+maxGramLen]), m)]
	}
	if s == 2 { // Words of four or five letters, where each instruction counts.
		for ; i+sampleWindow <= len(p); i += 16 {
			w := (*[sampleWindow]byte)(p[i : i+sampleWindow])
			if known(w, 0)|known(w, 2)|known(w, 4)|known(w, 6)|known(w, 8)|known(w, 10)|known(w, 12)|known(w, 14) != 0 {
				break
			}
		}
		return i
	}
	s1, s2, s3, s4, s5, s6, s7 := s&63, 2*s&63, 3*s&63, 4*s&63, 5*s&63, 6*s&63, 7*s&63
	for ; i+sampleWindow <= len(p); i += 8 * s {
		w := (*[sampleWindow]byte)(p[i : i+sampleWindow])
		if known(w, 0)|known(w, s1)|known(w, s2)|known(w, s3)|known(w, s4)|known(w, s5)|known(w, s6)|known(w, s7) != 0 {
			break
		}
	}
	return i
}

func (l *literal) starts(p []byte) bool {
	if len(p) < len(l.text) {
		return false
	}
	for i := range len(l.text) {
		if p[i]|l.fold[i] != l.text[i] {
			return false
		}
	}
	return true
}
