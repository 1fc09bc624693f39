// Package exclude matches paths against a project's AI context exclusion rules.
//
// GitLab reads the same rules in two ways: its Rails application with Ruby's
// File.fnmatch, and its agent platform as a gitignore file. A path is excluded
// here if either would exclude it, under any of its spellings.
package exclude

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
)

const (
	// MaxRules is far more than anyone enters in a settings form.
	MaxRules = 1000
	// MaxRuleLength is the longest rule, in bytes.
	MaxRuleLength = 1024

	// maxTokens bounds the time and memory of Compile. An ordinary rule takes
	// about ten, and one outside ASCII about forty.
	maxTokens = 1 << 17
	// maxPathLength is twice Linux's PATH_MAX: an inner archive and a file in it.
	maxPathLength = 8192
	// maxSteps bounds the work on one path to some tens of milliseconds. With
	// MaxRules ordinary rules, an ordinary path takes about a hundredth of it.
	maxSteps = 1 << 22
)

// normalForms are those in which rules and paths are also compared. Both are
// needed: "caf?" matches only a composed "é", and "cafe*" only a decomposed one.
var normalForms = [...]norm.Form{norm.NFKC, norm.NFKD}

// Rules is a compiled list of rules. It is safe for concurrent use.
type Rules struct {
	written ruleList
	normal  [len(normalForms)]ruleList
	// bytewise is how git itself reads the rules: "?" and brackets take one byte
	// of a character. It is empty if no rule has either.
	bytewise gitignoreRules
	isASCII  bool
}

// A ruleList is the rules in both dialects.
type ruleList struct {
	fnmatch   fnmatchRules
	gitignore gitignoreRules
}

// Compile prepares rules, in order. It fails only past a limit, which the error
// names: as in GitLab, a malformed rule matches nothing.
func Compile(rules []string) (*Rules, error) {
	if len(rules) > MaxRules {
		return nil, fmt.Errorf("%d exclusion rules exceed the limit of %d", len(rules), MaxRules)
	}
	r := &Rules{isASCII: !slices.ContainsFunc(rules, func(rule string) bool { return !entrypath.IsASCII(rule) })}
	countsChars := slices.ContainsFunc(rules, func(rule string) bool { return strings.ContainsAny(rule, "?[") })
	var p parser
	for i, rule := range rules {
		if len(rule) > MaxRuleLength {
			return nil, fmt.Errorf("exclusion rule %d is longer than the limit of %d bytes", i+1, MaxRuleLength)
		}
		p.number, p.normalise = i, nil
		p.addTo(&r.written, rule)
		if !r.isASCII {
			if countsChars {
				r.bytewise = append(r.bytewise, p.parseGitignore(bytesAsChars(rule))...)
			}
			for f, form := range normalForms {
				// Text is normalised after parsing, or a full-width star would become a wildcard.
				p.normalise = form.String
				p.addTo(&r.normal[f], norm.NFC.String(rule))
			}
		}
		if p.tokens > maxTokens {
			return nil, fmt.Errorf("the first %d exclusion rules together exceed the limit of %d wildcards and pieces of text", i+1, maxTokens)
		}
	}
	if r.isASCII {
		r.normal = [...]ruleList{r.written, r.written}
		if countsChars {
			r.bytewise = r.written.gitignore
		}
	}
	return r, nil
}

func (p *parser) addTo(list *ruleList, rule string) {
	list.fnmatch = append(list.fnmatch, p.parseFnmatch(rule)...)
	list.gitignore = append(list.gitignore, p.parseGitignore(rule)...)
}

// bytesAsChars makes a character of each byte of text.
func bytesAsChars(text string) string {
	chars := make([]rune, len(text))
	for i := range chars {
		chars[i] = rune(text[i])
	}
	return string(chars)
}

// Excludes reports whether the rules exclude any of [entrypath.AnySpelling] of
// path, as both are written or with both in a Unicode normal form. A negated
// rule counts only if it matches as written.
//
// If there are any rules, a path that cannot be judged is excluded: one with a
// ".." segment, with more bytes or "!/" than any readable path has, or on which
// the rules take more than some tens of milliseconds.
func (r *Rules) Excludes(path string) bool {
	if len(r.written.fnmatch) == 0 && len(r.written.gitignore) == 0 {
		return false
	}
	t := trial{steps: maxSteps}
	isASCII := entrypath.IsASCII(path) && !strings.Contains(path, `\`) // An escape stands for a byte that is not.
	if len(path) > maxPathLength || entrypath.AnySpelling(path, func(name string) bool {
		return t.excludes(&r.written, name) || !isASCII && len(r.bytewise) > 0 && r.bytewise.excludes(&t, bytesAsChars(name))
	}) || t.isSpent() {
		return true
	}
	if isASCII && r.isASCII {
		return false
	}
	t.isNormalised = true
	for f, form := range normalForms {
		normal := form.String(path)
		if (normal != path || !r.isASCII) && entrypath.AnySpelling(normal, func(name string) bool { return t.excludes(&r.normal[f], name) }) {
			return true
		}
	}
	return false
}

// A trial is the state of judging one path.
type trial struct {
	// steps is the work that is left. A step takes a few nanoseconds.
	steps int
	// negations has a bit for each negated rule that matched as written.
	negations    [MaxRules/64 + 1]uint64
	isNormalised bool
}

// bytesPerStep is how much text is searched or compared in one step.
const bytesPerStep = 16

func (t *trial) isSpent() bool { return t.steps < 0 }

// spend reports whether there were that many steps left.
func (t *trial) spend(steps int) bool {
	t.steps -= steps
	return !t.isSpent()
}

func (t *trial) excludes(list *ruleList, name string) bool {
	return !t.spend(len(name)) || list.fnmatch.excludes(t, name) || list.gitignore.excludes(t, name) || t.isSpent()
}

// A ruleHead is what rules of both dialects have besides their globs.
type ruleHead struct {
	// number is the rule's place in the project's list.
	number  int
	negated bool
	// required is text that every match contains. Looking for it first dismisses
	// most rules for most paths.
	required string
}

// mayMatch is the quick test of a rule. Its cost is spent for all rules at once.
func (h *ruleHead) mayMatch(name string) bool { return strings.Contains(name, h.required) }

// spendOnQuickTests reports whether there were steps left to try n rules on name.
func (t *trial) spendOnQuickTests(n int, name string) bool {
	return t.spend(n * (1 + len(name)/bytesPerStep))
}

// counts reports whether a rule that has just matched takes effect.
func (t *trial) counts(h *ruleHead) bool {
	if !h.negated {
		return true
	}
	word, bit := &t.negations[h.number/64], uint64(1)<<(h.number%64)
	if !t.isNormalised {
		*word |= bit
	}
	return *word&bit != 0
}
