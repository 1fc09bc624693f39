package triage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/junit"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// junitGlob selects the files that may be reports. Their root elements decide.
const junitGlob = "**/*.{xml,XML,junit}"

// readJUnitFiles counts the failures in all of the archive's reports, and keeps
// those of this page. One stream has them all, so a thousand files cost few requests.
func (r *jobReader) readJUnitFiles(ctx context.Context, grant *authz.Grant) (found []foundTest, tests testPage) {
	release, err := r.Budget.Reserve(ctx, junit.Memory+int64(r.wanted)*maxRawMessage)
	if err != nil {
		r.miss(JUnitFiles, err)
		return nil, tests
	}
	defer release()

	var excluded, unread fileCount
	for file, err := range r.streamFiles(ctx, grant) {
		if err != nil {
			r.miss(JUnitFiles, err)
			break
		}
		path, kept, total := file.entry.GetPath(), len(found), tests.total
		paced, done := budget.InTurns(ctx, r.Budget, file)
		err := junit.Read(paced, func(f junit.Failure) {
			if tests.total++; tests.total > r.task.shown && len(found) < r.wanted {
				found = append(found, foundTest{f, path})
			}
		})
		done()
		switch failure := file.finish(); {
		case failure != "" && grant.Excludes(path):
			excluded.add(path)
		case failure != "": // What came of it may be wrong.
			found, tests.total = found[:kept], total
			unread.add(path + ": " + failure)
		case err == nil:
			tests.from = JUnitFiles
		case errors.Is(err, junit.ErrCutShort):
			unread.add(path + ": " + err.Error())
		}
	}
	if excluded.n > 0 {
		r.miss(JUnitFiles, fmt.Errorf("%d XML file(s) are excluded from AI context by this project's settings, such as %s", excluded.n, excluded.first))
	}
	if unread.n > 0 {
		r.miss(JUnitFiles, fmt.Errorf("%d XML file(s) could not be read to the end, so tests may be missing, such as %s", unread.n, unread.first))
	}
	if tests.total > 0 {
		tests.from = JUnitFiles
	}
	return found, tests
}

// A fileCount counts files, and names the first.
type fileCount struct {
	n     int
	first string
}

func (c *fileCount) add(name string) {
	if c.n++; c.n == 1 {
		c.first = name
	}
}

// streamFiles yields each file that may be a report, and then any error of the stream.
func (r *jobReader) streamFiles(ctx context.Context, grant *authz.Grant) iter.Seq2[*streamedFile, error] {
	return func(yield func(*streamedFile, error) bool) {
		var err error
		next, stop := iter.Pull(func(give func(*pb.Piece) bool) {
			err = r.Archives.Extract(ctx, grant, []string{junitGlob}, func(piece *pb.Piece) error {
				if !give(piece) {
					return context.Canceled
				}
				return nil
			})
		})
		defer stop()
		for piece, ok := next(); ok; piece, ok = next() {
			file := &streamedFile{entry: piece.GetEntry(), piece: piece, unread: piece.GetData(), next: next}
			if file.entry.GetType() == pb.EntryType_ENTRY_TYPE_FILE && !yield(file, nil) {
				return
			}
			file.finish()
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// A streamedFile reads the pieces of one entry.
type streamedFile struct {
	entry  *pb.Entry
	piece  *pb.Piece // nil once the stream has broken off
	unread []byte
	next   func() (*pb.Piece, bool)
}

func (f *streamedFile) Read(p []byte) (int, error) {
	for len(f.unread) == 0 {
		if f.piece == nil {
			return 0, io.ErrUnexpectedEOF
		}
		if f.piece.GetLast() {
			return 0, io.EOF
		}
		f.piece, _ = f.next()
		f.unread = f.piece.GetData()
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

// finish passes over the rest of the file, and returns why the service could not read it, if so.
func (f *streamedFile) finish() (failure string) {
	for f.piece != nil && !f.piece.GetLast() {
		f.piece, _ = f.next()
	}
	return f.piece.GetFailure()
}
