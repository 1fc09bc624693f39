// Command bench measures the real commands beside other ways to read a zip, on
// models of a cloud bucket and of a laptop's line, and prints Markdown tables.
//
//	go run ./test/bench -only '^(small|log)$'
//	go run ./test/bench -doc docs/performance.md
//
// A wrong answer fails the run; a missed goal is only reported. Peak memory needs
// Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
)

// A group is a set of scenarios that share inputs and one section of the report.
type group struct {
	name, title string
	run         func(*bench) error
}

func groups() []group {
	return []group{
		{"small", "One small file", smallFiles},
		{"nodelay", "One small file, from a bucket with no delay", smallFilesUndelayed},
		{"laptop", "One small file, over a laptop's line", laptop},
		{"log", "Tail and windows of a large log", logWindows},
		{"search", "Search", searches},
		{"local", "A local archive, beside other programs", localArchives},
		{"codecs", "Compressed files and tarballs", codecs},
		{"jobs", "Job logs and failures", failedJobs},
		{"get", "Extracting", extraction},
		{"list", "Listing", listings},
		{"whole", "Whole files", wholeFiles},
		{"stores", "Each kind of storage", stores},
		{"tools", "The other tools and commands", otherTools},
		{"window", "A 1 MiB window through MCP, from a bucket with no delay", largeWindow},
		{"throughput", "Many callers, on a bucket with no delay", throughput},
		{"startup", "Start-up", startUp},
		{"entries", "Ten times the entries", tenfoldEntries},
		{"bytes", "Ten times the bytes", tenfoldBytes},
	}
}

type options struct {
	only  string
	runs  int
	seed  uint64
	quick bool
	doc   string
}

func main() {
	log.SetFlags(0)
	runAsChild()

	var names []string
	for _, g := range groups() {
		names = append(names, g.name)
	}
	var opts options
	flag.StringVar(&opts.only, "only", "", "run only the groups that match this `regexp`: "+strings.Join(names, ", "))
	flag.IntVar(&opts.runs, "runs", 7, "runs of each row; a slow row stops once it has used "+timePerRun.String()+" for each")
	flag.Uint64Var(&opts.seed, "seed", 1, "seed of the inputs, and of the choice of files and windows")
	flag.BoolVar(&opts.quick, "quick", false, "use small inputs, to check that the scenarios work")
	flag.StringVar(&opts.doc, "doc", "", "put the summary in this Markdown `file`, after the line "+resultsHeading+", and the chart beside it")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("bench: unexpected argument %q; choose groups with -only", flag.Arg(0))
	}
	if err := run(context.Background(), opts, os.Stdout, os.Stderr); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(ctx context.Context, opts options, out, progress io.Writer) error {
	only, err := regexp.Compile(opts.only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	chosen := slices.DeleteFunc(groups(), func(g group) bool { return !only.MatchString(g.name) })
	switch {
	case len(chosen) == 0:
		return fmt.Errorf("-only: no group matches %q", opts.only)
	case opts.runs < 1:
		return errors.New("-runs must be at least 1")
	}

	b, err := newBench(ctx, opts, out)
	if err != nil {
		return err
	}
	defer b.close()
	b.report.header(opts, b.machine)
	for _, g := range chosen {
		began := time.Now()
		b.setLink(bucket.Cloud)
		if err := g.run(b); err != nil {
			return fmt.Errorf("%s: %w", g.name, err)
		}
		b.report.section(g.title)
		fmt.Fprintf(progress, "%s took %s\n", g.name, time.Since(began).Round(time.Second/10))
	}
	summary := b.report.summary(opts)
	fmt.Fprintf(out, "\n### Summary\n\n%s", summary)
	b.report.footer()
	if opts.doc == "" {
		return nil
	}
	return updateDoc(opts.doc, summary, chart(b.report.headlines))
}
