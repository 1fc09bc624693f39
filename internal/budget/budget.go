// Package budget decides who may spend the process's memory and processors.
//
// Code that allocates much or computes for long asks a [Budget] first. In a
// server that is a call's [Lease] on the process's one [Pool], which gives each
// caller a share. Memory that no call needs holds cached values; see [Load].
package budget

import "context"

// A Budget is what one call may spend. It is safe for concurrent use, and each
// release function is called once.
type Budget interface {
	// Reserve takes n bytes before they are allocated. It waits briefly for room.
	Reserve(ctx context.Context, n int64) (release func(), err error)

	// Borrow takes n bytes that the work can do without, such as a buffer for
	// reading ahead. It does not wait.
	Borrow(n int64) (release func(), ok bool)

	// Turn waits for a processor, on which to do one piece of work such as
	// scanning a block. It fails only when ctx ends. The holder of a turn must not
	// wait for anything: not for input, memory or another turn.
	Turn(ctx context.Context) (release func(), err error)
}

// Unlimited is the Budget of a program that serves nobody else.
var Unlimited Budget = unlimited{}

type unlimited struct{}

func (unlimited) Reserve(context.Context, int64) (func(), error) { return func() {}, nil }
func (unlimited) Borrow(int64) (func(), bool)                    { return func() {}, true }
func (unlimited) Turn(ctx context.Context) (func(), error)       { return func() {}, ctx.Err() }

type callerKey struct{}

// WithCaller names the user on whose behalf the work under ctx is done. Calls
// that have the same caller draw on one share.
func WithCaller(ctx context.Context, caller string) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// Caller returns the name given to [WithCaller], or "".
func Caller(ctx context.Context) string {
	caller, _ := ctx.Value(callerKey{}).(string)
	return caller
}
