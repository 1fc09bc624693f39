package main

import "github.com/alecthomas/kong"

// prefixes is a flag that takes all the words up to the next flag. A comma is
// part of a word, since a URL may hold one.
type prefixes []string

// Decode implements [kong.MapperValue].
func (p *prefixes) Decode(ctx *kong.DecodeContext) error {
	for more := true; more; more = ctx.Scan.Peek().IsValue() {
		var prefix string
		if err := ctx.Scan.PopValueInto("prefix", &prefix); err != nil {
			return err
		}
		*p = append(*p, prefix)
	}
	return nil
}
