// Artifact lists, reads and searches the files in a remote zip archive, such as
// a GitLab job's artifacts, without downloading it.
package main

import (
	"context"
	"os"

	"golang.org/x/term"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/cli"
)

func main() {
	os.Exit(cli.Run(context.Background(), os.Args[1:], output(os.Stdout), output(os.Stderr)))
}

func output(file *os.File) cli.Output {
	return cli.Output{Writer: file, Terminal: term.IsTerminal(int(file.Fd()))}
}
