package main

import "time"

func startUp(b *bench) error {
	const ready = 50 * time.Millisecond
	f := b.newFiles(tinyEntries)
	path, err := b.save("artifacts.zip", f.zip)
	if err != nil {
		return err
	}

	c, q := &command{bench: b}, f.read(0)
	st := step{name: "`artifact cat` of a small local file, from start to exit", goals: []goal{quickerThan(viaCLI, ready)}}
	err = b.compare(st.summarised("", viaCLI), contender{viaCLI, always(func(t *trial) error {
		if err := c.run(t, "cat", path, q.Path); err != nil {
			return err
		}
		return t.check(q.want)
	}), c.peak})
	if err != nil {
		return err
	}

	var peak int64
	st = step{name: "`artifact-mcp`, to its answer to `initialize`", goals: []goal{quickerThan(viaMCP, ready)}}
	return b.compare(st, contender{viaMCP, always(func(t *trial) error {
		r, err := rawMCPWay().start(b)
		t.stop()
		if err != nil {
			return err
		}
		peak = r.peak()
		return r.close()
	}), func() int64 { return peak }})
}
