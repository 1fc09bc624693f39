//go:build !linux

package stack

import "os/exec"

// DieWithParent does nothing: only Linux can end a process with its parent.
func DieWithParent(*exec.Cmd) {}
