//go:build !unix

package flags

// hideNewFiles does nothing where a file takes its directory's permissions.
func hideNewFiles() (restore func()) { return func() {} }
