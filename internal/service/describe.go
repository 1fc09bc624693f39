package service

import (
	"gitlab.com/artifact-proxy/artifact-proxy/internal/archive"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

var (
	entryTypes = [...]pb.EntryType{
		catalog.TypeFile:      pb.EntryType_ENTRY_TYPE_FILE,
		catalog.TypeDirectory: pb.EntryType_ENTRY_TYPE_DIRECTORY,
		catalog.TypeSymlink:   pb.EntryType_ENTRY_TYPE_SYMLINK,
	}
	// Each kind of gap is either a reason for skipping or a caveat.
	skipReasons = map[archive.GapKind]pb.SkipReason{
		archive.GapBinary:      pb.SkipReason_SKIP_REASON_BINARY,
		archive.GapExcluded:    pb.SkipReason_SKIP_REASON_EXCLUDED,
		archive.GapUnsupported: pb.SkipReason_SKIP_REASON_UNSUPPORTED,
		archive.GapCorrupt:     pb.SkipReason_SKIP_REASON_CORRUPT,
		archive.GapLongLine:    pb.SkipReason_SKIP_REASON_LONG_LINE,
		archive.GapLimit:       pb.SkipReason_SKIP_REASON_LIMIT,
	}
	caveatKinds = map[archive.GapKind]pb.CaveatKind{
		archive.GapInnerArchive:  pb.CaveatKind_CAVEAT_KIND_INNER_ARCHIVE,
		archive.GapNUL:           pb.CaveatKind_CAVEAT_KIND_NUL,
		archive.GapInvalidBytes:  pb.CaveatKind_CAVEAT_KIND_INVALID_BYTES,
		archive.GapUTF16:         pb.CaveatKind_CAVEAT_KIND_UTF16,
		archive.GapCutShort:      pb.CaveatKind_CAVEAT_KIND_CUT_SHORT,
		archive.GapTrailingBytes: pb.CaveatKind_CAVEAT_KIND_TRAILING_BYTES,
	}
)

func describeMember(m archive.Member) *pb.Entry {
	entry := &pb.Entry{
		Path: m.Path, Size: m.Size, CompressedSize: m.CompressedSize, Crc32: m.CRC32, Type: entryTypes[m.Type()], Unreadable: m.Unreadable(),
		Mode: uint32(m.Mode.Perm()), ModifiedUnix: m.Modified(), HidesDuplicates: m.Has(catalog.HidesOthers), CutShort: m.Has(catalog.CutShort),
	}
	if m.Type() == catalog.TypeSymlink && len(m.Link) <= entrypath.MaxLength {
		entry.LinkTarget = m.Link
	}
	return entry
}

func describeGaps(gaps archive.Gaps) (skipped []*pb.Skipped, caveats []*pb.Caveat) {
	for _, gap := range gaps {
		if reason, ok := skipReasons[gap.Kind]; ok {
			skipped = append(skipped, &pb.Skipped{Reason: reason, Files: gap.Files, Examples: gap.Examples})
		} else {
			caveats = append(caveats, &pb.Caveat{Kind: caveatKinds[gap.Kind], Files: gap.Files, Examples: gap.Examples, Glob: gap.Glob})
		}
	}
	return skipped, caveats
}
