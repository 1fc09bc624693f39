package joblog

import "math/bits"

// A likeness tells how much lines repeat each other.
type likeness struct {
	// exact is a hash of all words, and shape of those without digits. The two never agree.
	exact, shape uint64
	// words has a bit for each word without digits.
	words [4]uint64
}

func likenessOf(line []byte) (l likeness) {
	const basis, prime = 14695981039346656037, 1099511628211 // FNV-1a
	for i := 0; i < len(line); i++ {
		start, word, numbered := i, uint64(basis), false
		for ; i < len(line) && (isLetter(line[i]) || isDigit(line[i]) || line[i] >= 0x80); i++ {
			word, numbered = (word^uint64(line[i]))*prime, numbered || isDigit(line[i])
		}
		if i < len(line) && line[i] != ' ' {
			l.exact = (l.exact ^ uint64(line[i])) * prime
		}
		if i == start {
			continue
		}
		if l.exact = (l.exact ^ word) * prime; !numbered {
			l.shape = (l.shape ^ word) * prime
			bit := (word ^ word>>32) % 256
			l.words[bit/64] |= 1 << (bit % 64)
		}
	}
	l.exact, l.shape = l.exact|1, l.shape&^1
	return l
}

// overlap returns about what share of their words two lines have in common.
func (l *likeness) overlap(other *likeness) float64 {
	both, either := 0, 1
	for i, words := range l.words {
		both += bits.OnesCount64(words & other.words[i])
		either += bits.OnesCount64(words | other.words[i])
	}
	return float64(both) / float64(either)
}
