package text

import (
	"regexp/syntax"
	"unicode"
	"unicode/utf8"
)

// A condition is a set of facts about a place between two characters. It extends
// [syntax.EmptyOp]. Words are made of any script's letters, as in GNU grep.
type condition uint32

const (
	wordBefore condition = 1 << (8 + iota)
	wordAfter
	noWordBefore
	noWordAfter

	wordEdges = wordBefore | wordAfter | noWordBefore | noWordAfter
	lineEdges = condition(syntax.EmptyBeginLine | syntax.EmptyEndLine)
)

var groupConditions = map[string]condition{
	wordStartGroup:    noWordBefore | wordAfter,
	wordEndGroup:      wordBefore | noWordAfter,
	noWordBeforeGroup: noWordBefore,
	noWordAfterGroup:  noWordAfter,
}

// conditionsBetween takes -1 for the character beyond either end of a line.
func conditionsBetween(before, after rune) condition {
	c := condition(syntax.EmptyOpContext(before, after)) | noWordBefore | noWordAfter
	if before == '\r' {
		c |= condition(syntax.EmptyBeginLine)
	}
	if after == '\r' {
		c |= condition(syntax.EmptyEndLine)
	}
	if isWordChar(before) {
		c ^= wordBefore | noWordBefore
	}
	if isWordChar(after) {
		c ^= wordAfter | noWordAfter
	}
	return c
}

func isWordChar(r rune) bool {
	if r < utf8.RuneSelf {
		return syntax.IsWordChar(r)
	}
	return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
}

// A program is regexp's own, in which the argument of an assertion is a condition.
type program struct {
	insts   []syntax.Inst
	start   uint32
	asserts condition // all that it asks about
	longest bool
}

func newProgram(tree *syntax.Regexp, groups []string, longest bool) (*program, error) {
	compiled, err := syntax.Compile(tree)
	if err != nil {
		return nil, err
	}
	p := &program{insts: compiled.Inst, start: uint32(compiled.Start), longest: longest}
	for i := range p.insts {
		inst := &p.insts[i]
		if inst.Op == syntax.InstCapture && groupConditions[groups[inst.Arg/2]] != 0 {
			inst.Op, inst.Arg = syntax.InstEmptyWidth, uint32(groupConditions[groups[inst.Arg/2]])
		}
		if inst.Op == syntax.InstEmptyWidth {
			p.asserts |= condition(inst.Arg)
		}
	}
	return p, nil
}

// A machine runs a program on all its paths at once, as regexp does on a long
// text. It does what regexp cannot: start inside a line, see the edges of words
// and carriage returns, pass over text that lacks a literal, and stop when told.
type machine struct {
	*program
	threads, survivors []thread // in order of preference
	visited            []uint64 // for each instruction, the last clock at which it ran
	clock              uint64
	steps              int

	at         int
	char       rune // at that index, or -1
	conditions condition
	hit        span
	found      bool
}

// A thread is a partial match from start, which goes on at instruction pc.
type thread struct {
	pc    uint32
	start int
}

// simulate is [matcher.find] by machine.
func (m *matcher) simulate(text []byte, from int, cut cutEnds) (hit span, found bool, err error) {
	vm := &m.machine
	if vm.program == nil {
		vm.program, vm.visited = m.program, make([]uint64, len(m.program.insts))
	}
	if cut.start && from == 0 {
		_, from = utf8.DecodeRune(text)
	}
	vm.at, vm.found, vm.threads = from, false, vm.threads[:0]
	for literal := -1; len(vm.threads) > 0 || !vm.found; {
		if len(vm.threads) == 0 && vm.at > literal {
			if vm.at, literal, err = m.skipToLiteral(text, vm.at); vm.at < 0 {
				return span{}, false, err
			}
		}
		if cut.end && vm.at == len(text) {
			break
		}
		size := vm.step(text)
		if err := m.work.spend(vm.steps); err != nil {
			return span{}, false, err
		}
		if size == 0 {
			break
		}
		vm.at += size
	}
	return vm.hit, vm.found, nil
}

// step moves all threads over the next character, and returns its size.
func (vm *machine) step(text []byte) (size int) {
	if vm.char, size = utf8.DecodeRune(text[vm.at:]); size == 0 {
		vm.char = -1
	}
	if vm.asserts != 0 {
		before := rune(-1)
		if vm.at > 0 {
			before, _ = utf8.DecodeLastRune(text[:vm.at])
		}
		vm.conditions = conditionsBetween(before, vm.char)
	}
	if !vm.found {
		vm.threads = append(vm.threads, thread{vm.start, vm.at})
	}
	vm.clock, vm.steps, vm.survivors = vm.clock+1, 1, vm.survivors[:0]
	for _, t := range vm.threads {
		if vm.found && t.start > vm.hit.lo || vm.follow(t) {
			break
		}
	}
	vm.threads, vm.survivors = vm.survivors, vm.threads
	return size
}

// follow runs t until it needs a character. It reports whether t has made a hit
// that is preferred to any that the threads after it could make.
func (vm *machine) follow(t thread) (settled bool) {
	for vm.visited[t.pc] != vm.clock {
		vm.visited[t.pc] = vm.clock
		vm.steps++
		inst := &vm.insts[t.pc]
		t.pc = inst.Out
		switch inst.Op {
		case syntax.InstCapture, syntax.InstNop:
		case syntax.InstAlt, syntax.InstAltMatch:
			if vm.follow(t) {
				return true
			}
			t.pc = inst.Arg
		case syntax.InstEmptyWidth:
			if condition(inst.Arg)&^vm.conditions != 0 {
				return false
			}
		case syntax.InstMatch:
			vm.hit, vm.found = span{t.start, vm.at}, true
			return !vm.longest
		case syntax.InstFail:
			return false
		default:
			if inst.MatchRune(vm.char) {
				vm.survivors = append(vm.survivors, t)
			}
			return false
		}
	}
	return false
}
