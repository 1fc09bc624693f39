package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrJobName reports a name that picks no job of a pipeline, or several. The
// message lists what there is to choose from.
var ErrJobName = errors.New("no single job has that name")

const (
	// maxSearched is how many pipelines, children included, a search for a name
	// reads before it starts on no further one. Each costs at least two requests.
	maxSearched = 10
	// maxChoices is how many names or URLs an error lists.
	maxChoices = 40
)

// FindJob returns the job that a link names. A name is looked for in the linked
// pipeline and in those that it triggered, whether they passed or failed. For a
// ref, the job is the newest of that name that ran to its end, or else the
// newest of that name.
func (c *Client) FindJob(ctx context.Context, cred Credential, link Link) (Job, error) {
	if link.Kind == JobLink {
		return c.Job(ctx, cred, link.Project, link.ID)
	}
	pipelines, err := c.linkedPipelines(ctx, cred, link)
	if err != nil {
		return Job{}, err
	}
	var (
		searched []JobList
		read     int
		unrun    Job
	)
	for _, pipeline := range pipelines {
		list, err := c.PipelineJobs(ctx, cred, pipeline, LatestAttempts)
		if err != nil {
			return Job{}, err
		}
		switch job, err := list.named(link.JobName); {
		case err != nil, job.ran():
			return job, err
		case unrun.ID == 0:
			unrun = job
		}
		searched = append(searched, list)
		if read += list.pipelines; read >= maxSearched {
			break
		}
	}
	if unrun.ID == 0 {
		return Job{}, noSuchJob(link.JobName, searched)
	}
	return unrun, nil
}

// named returns the job of that name, which is zero if there is none. The first
// pipeline's own goes before those of the pipelines that it triggered.
func (l JobList) named(name string) (Job, error) {
	var found []Job
	var urls []string
	for _, job := range l.Jobs {
		if job.Name != name || job.Trigger {
			continue
		}
		if job.Pipeline.ID == l.Pipeline.ID {
			return job, nil
		}
		found, urls = append(found, job), append(urls, fmt.Sprintf("%s (%s)", job.WebURL, job.Status))
	}
	switch {
	case l.Incomplete != nil:
		return Job{}, l.Incomplete
	case len(found) > 1:
		return Job{}, fmt.Errorf("%w: %d pipelines below pipeline %d have a job %.*q; give one of these URLs: %s",
			ErrJobName, len(found), l.Pipeline.ID, maxQuoted, name, choices(urls))
	case len(found) == 1:
		return found[0], nil
	}
	return Job{}, nil
}

func noSuchJob(name string, searched []JobList) error {
	// A parallel or matrix job has a suffix, so names that hold the wanted one come first.
	var near, others []string
	seen := map[string]bool{}
	for _, list := range searched {
		for _, job := range list.Jobs {
			switch quoted := fmt.Sprintf("%.*q", maxQuoted, job.Name); {
			case job.Trigger || seen[job.Name]:
				continue
			case strings.Contains(strings.ToLower(job.Name), strings.ToLower(name)):
				near = append(near, quoted)
			default:
				others = append(others, quoted)
			}
			seen[job.Name] = true
		}
	}
	where := searched[0].Pipeline.WebURL
	if len(searched) > 1 {
		where += fmt.Sprintf(" or the %d before it", len(searched)-1)
	}
	text := fmt.Sprintf("there is no job %.*q in pipeline %s. The names there are: %s", maxQuoted, name, where, cmp.Or(choices(slices.Concat(near, others)), "none"))
	return fmt.Errorf("%w: %s", ErrJobName, strings.TrimSuffix(strings.Join(append([]string{text + "."}, searched[0].Notes()...), " "), "."))
}

func choices(all []string) string {
	if len(all) > maxChoices {
		return fmt.Sprintf("%s and %d more", strings.Join(all[:maxChoices], ", "), len(all)-maxChoices)
	}
	return strings.Join(all, ", ")
}

// Choice says which job this is, to someone who gave only its name.
func (j Job) Choice() string {
	p := j.Pipeline
	return fmt.Sprintf("job %.*q (%s) of pipeline %d (%s), at commit %.8s of %.*q: %s", maxQuoted, j.Name, j.Status, p.ID, p.Status, p.SHA, maxQuoted, p.Ref, j.WebURL)
}
