package tools

import (
	"fmt"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// A raw window is called noisy if a terminal would hide this many bytes of it, and one in noisyShare.
const (
	noisyBytes = 64
	noisyShare = 5
)

// continuation says how to get what a window leaves out, if anything.
func continuation(query client.TextQuery, got *pb.ReadTextResponse) string {
	var hint string
	switch {
	case query.TailLines != 0 && got.GetCut():
		if hint = backwardHint(query, got); got.GetLastLine() != 0 {
			hint += " Or page through all the lines asked for from " + argument("start_line", max(1, got.GetLastLine()-query.TailLines+1)) + "."
		}
	case got.GetMore():
		hint = forwardHint(query, got)
	default:
		return ""
	}
	var kept []string
	if query.Encoding != "" {
		kept = append(kept, argument("encoding", got.GetEncoding()))
	}
	if query.Plain {
		kept = append(kept, argument("plain", true))
	}
	if len(kept) > 0 {
		hint += " Keep " + strings.Join(kept, " and ") + "."
	}
	return hint
}

func backwardHint(query client.TextQuery, got *pb.ReadTextResponse) string {
	start := got.GetStart()
	notice := fmt.Sprintf("Tail truncated, keeping the end. Before it: %d bytes. For what precedes it, call again without tail_lines, with ", start)
	if query.JSONLimit == 0 {
		from := max(0, start-int64(query.ByteLimit))
		return notice + argument("byte_offset", from) + " and " + argument("byte_limit", start-from) + "."
	}
	// A byte_limit would lift the bound on the result's size. Three quarters of a
	// window usually come in one call, and otherwise that call says how to go on.
	from := max(0, start-max(pageBytes, got.GetEnd()-start)*3/4)
	return notice + fmt.Sprintf("%s, and read on until returned.end is at least %d.", argument("byte_offset", from), start)
}

func forwardHint(query client.TextQuery, got *pb.ReadTextResponse) string {
	notice := "Artifact file truncated."
	if got.TotalBytes != nil {
		notice += fmt.Sprintf(" Remaining: %d bytes.", got.GetTotalBytes()-got.GetEnd())
	}
	offset, nextLine := argument("byte_offset", got.GetEnd()), argument("start_line", got.GetLastLine()+1)
	switch {
	case query.StartLine == 0:
		return notice + " Call again with " + offset + "."
	case strings.HasSuffix(got.GetContent(), "\n"):
		return notice + fmt.Sprintf(" Call again with %s, or with %s in place of start_line and line_limit.", nextLine, offset)
	default:
		return notice + fmt.Sprintf(" Line %d is too long for one result. For its rest, call again with %s in place of start_line and line_limit; "+
			"to skip it, with %s.", got.GetLastLine(), offset, nextLine)
	}
}

// windowNotes says where a window is not simply the text that the job wrote.
func windowNotes(query client.TextQuery, got *pb.ReadTextResponse) (notes []string) {
	if damage := got.GetDamage(); damage != "" {
		notes = append(notes, "The file is damaged: "+damage+". Its content here is all that can be read of it.")
	}
	if invalid := got.GetInvalidBytes(); invalid > 0 {
		notes = append(notes, fmt.Sprintf("%d byte(s) are not valid %s and were replaced. If the file has another encoding, name it, as in %s.",
			invalid, got.GetEncoding(), argument("encoding", "windows-1252")))
	}
	plain, size := argument("plain", true), int64(len(got.GetContent()))
	switch hidden := got.GetInvisibleBytes(); {
	case query.Plain:
	case hidden >= noisyBytes && hidden*noisyShare >= size:
		notes = append(notes, fmt.Sprintf("%d of these bytes are escape sequences or overwritten text. %s leaves them out.", hidden, plain))
	case strings.ContainsRune(got.GetContent(), 0):
		notes = append(notes, fmt.Sprintf("The text has NULs. %s leaves them out; if this part is UTF-16, give %s.", plain, argument("encoding", "utf-16le")))
	case got.GetCut() && int64(text.JSONLen(got.GetContent())) < int64(query.JSONLimit)/2:
		notes = append(notes, "A very long line did not fit. If it is a progress bar, "+plain+" leaves only its last state.")
	}
	return notes
}
