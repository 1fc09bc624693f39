package tools

// An excerpt is the text of a match, with the lines around it.
type excerpt struct {
	Clipped bool     `json:"clipped,omitempty"`
	Before  []string `json:"before,omitempty"`
	Text    string   `json:"text"`
	After   []string `json:"after,omitempty"`
}

// dropContext gives up context, from the outside in, for as long as tooLarge holds.
func (e *excerpt) dropContext(tooLarge func() bool) {
	for ; len(e.Before)+len(e.After) > 0 && tooLarge(); e.Clipped = true {
		if len(e.Before) > len(e.After) {
			e.Before = e.Before[1:]
		} else {
			e.After = e.After[:len(e.After)-1]
		}
	}
}
