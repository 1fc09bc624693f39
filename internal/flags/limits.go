package flags

import (
	"fmt"
	"runtime"
	"strconv"
	"time"

	"github.com/alecthomas/kong"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/service"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
)

// Limits holds the flags that bound the service, standalone or embedded.
type Limits struct {
	MaxMemory          Size          `default:"${max_memory}" group:"Limits" help:"Caches and the memory of calls, together. The process stays under twice this."`
	MaxCheckpointBytes Size          `placeholder:"SIZE" group:"Limits" help:"One entry's checkpoints, which thin out to fit (default: an eighth of --max-memory)."`
	MaxEntries         int64         `default:"${max_entries}" group:"Limits" help:"Entries in an archive."`
	MaxDirectoryBytes  Size          `default:"${max_directory_bytes}" group:"Limits" help:"Size of an archive's central directory."`
	MaxInflateBytes    Size          `default:"${max_inflate_bytes}" group:"Limits" help:"Bytes inflated by one text read or search."`
	MaxCallTime        time.Duration `default:"${max_call_time}" group:"Limits" help:"Time taken by one text read or search."`
	MaxInnerDepth      int           `default:"${max_inner_depth}" group:"Limits" help:"Levels of inner archives that are opened."`
	MaxSearches        int           `default:"${max_searches}" group:"Limits" help:"Processors that one caller's searches and other heavy work may use at once (default: all)."`
	MaxWait            time.Duration `default:"${max_wait}" group:"Limits" help:"Time a call waits for memory."`
	StallTimeout       time.Duration `default:"${stall_timeout}" group:"Limits" help:"Time a storage request may send nothing before it is replaced."`
}

func limitDefaults() kong.Vars {
	d, pool := service.DefaultLimits(), budget.DefaultLimits()
	return kong.Vars{
		"max_memory":          Size(pool.Memory).String(),
		"max_entries":         strconv.FormatInt(d.Entries, 10),
		"max_directory_bytes": Size(d.DirectoryBytes).String(),
		"max_inflate_bytes":   Size(d.Inflate).String(),
		"max_call_time":       d.CallTime.String(),
		"max_inner_depth":     strconv.Itoa(d.InnerDepth),
		"max_searches":        strconv.Itoa(runtime.GOMAXPROCS(0)),
		"max_wait":            pool.Wait.String(),
		"stall_timeout":       store.DefaultStallTimeout.String(),
	}
}

// Check reports the first flag whose value is out of range.
func (l Limits) Check() error {
	for _, rule := range []struct {
		holds      bool
		flag, must string
	}{
		{l.MaxMemory >= service.MinMemory, "max-memory", "at least " + Size(service.MinMemory).String()},
		{l.MaxCheckpointBytes <= l.MaxMemory/2, "max-checkpoint-bytes", "at most half of --max-memory"},
		{l.MaxEntries > 0, "max-entries", "above 0"},
		{l.MaxDirectoryBytes > 0, "max-directory-bytes", "above 0"},
		{l.MaxInflateBytes > 0, "max-inflate-bytes", "above 0"},
		{l.MaxCallTime > 0, "max-call-time", "above 0"},
		{l.MaxInnerDepth >= 0, "max-inner-depth", "0 or more"},
		{l.MaxSearches > 0, "max-searches", "above 0"},
		{l.MaxWait > 0, "max-wait", "above 0"},
		{l.StallTimeout > 0, "stall-timeout", "above 0"},
	} {
		if !rule.holds {
			return fmt.Errorf("--%s must be %s", rule.flag, rule.must)
		}
	}
	return nil
}
