//go:build !unix

package listen

// hideNewFiles does nothing where a file takes its directory's permissions.
func hideNewFiles() (restore func()) { return func() {} }
