// Package flags declares the flags and variables that the commands share, as
// structs for kong to embed. A parser needs [Options].
package flags

import (
	"io"
	"log/slog"
	"maps"
	"runtime/debug"

	"github.com/alecthomas/kong"
)

// Options returns the parser options of the named command. They supply the
// defaults and the version that this package's tags refer to.
func Options(name, description string) []kong.Option {
	vars := kong.Vars{"version": name + " " + Version()}
	maps.Copy(vars, limitDefaults())
	return []kong.Option{kong.Name(name), kong.Description(description), vars}
}

// Version returns the version that the Go tool took from the repository's tags.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// Common holds the flags of every command.
type Common struct {
	Version kong.VersionFlag `help:"Print the version and exit."`
}

// Log holds the flags of a command that logs.
type Log struct {
	LogLevel  slog.Level `default:"info" placeholder:"LEVEL" group:"Logging" help:"Least level logged: debug, info, warn or error (default: ${default})."`
	LogFormat string     `default:"text" enum:"text,json" placeholder:"FORMAT" group:"Logging" help:"Format of the log on standard error: text or json (default: ${default})."`
}

// Logger returns a logger that writes to w.
func (l Log) Logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: l.LogLevel}
	if l.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
