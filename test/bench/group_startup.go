package main

import (
	"os"
	"path/filepath"
	"time"
)

func startUp(b *bench) error {
	const ready = 50 * time.Millisecond
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	f, path := b.newFiles(tinyEntries), filepath.Join(dir, "artifacts.zip")
	if err := os.WriteFile(path, f.zip, 0o600); err != nil {
		return err
	}

	c, q := &command{bench: b}, f.read(0)
	err = b.alone("`artifact cat` of a local file, to its exit", contender{viaCLI, always(func(t *trial) error {
		if err := c.run(t, "cat", path, q.Path); err != nil {
			return err
		}
		return t.check(q.want)
	}), c.peak}, work{}, quickerThan(viaCLI, ready))
	if err != nil {
		return err
	}

	var peak int64
	return b.alone("`artifact-mcp`, to its answer to `initialize`", contender{viaMCP, always(func(t *trial) error {
		r, err := rawMCPWay().start(b)
		t.stop()
		if err != nil {
			return err
		}
		peak = r.peak()
		return r.close()
	}), func() int64 { return peak }}, work{}, quickerThan(viaMCP, ready))
}
