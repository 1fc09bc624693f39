package fakegitlab

import (
	"crypto/sha256"
	"fmt"
	"io"
	"reflect"
	"slices"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
)

const (
	archiveType = "archive"

	// digestedBytes keeps huge objects quick to add. A digest is the true SHA-256
	// up to this size, and beyond it that of the object's end.
	digestedBytes = 4 << 20
)

// An artifact is a file as it was uploaded. It is never changed, so an answer
// may read it without the Server's lock.
type artifact struct {
	Report
	key      string
	digest   string
	modified time.Time
	lost     bool
}

// upload brings a job's artifacts and the bucket into line with the job.
func (s *Server) upload(j *Job) {
	reports := j.Reports
	if j.Archive != nil {
		reports = append([]Report{{archiveType, j.Archive, j.Storage, j.Access}}, reports...)
	}
	if j.Erased {
		reports = nil
	}
	var uploaded []artifact
	for _, report := range reports {
		a, found := findArtifact(s.stored[j.ID], report.Type)
		if !found || a.lost || !reflect.DeepEqual(a.Data, report.Data) {
			modified := created()
			if found {
				modified = a.modified.Add(time.Second)
			}
			a = artifact{key: objectKey(j, report.Type), digest: digest(report.Data), modified: modified}
			s.Bucket.Put(a.key, report.Data)
		}
		a.Report, a.lost = report, j.Lost
		uploaded = append(uploaded, a)
	}
	for _, a := range slices.Concat(s.stored[j.ID], uploaded) {
		if _, remains := findArtifact(uploaded, a.Type); !remains || j.Lost {
			s.Bucket.Delete(a.key)
		}
	}
	s.stored[j.ID] = uploaded
}

func findArtifact(artifacts []artifact, fileType string) (artifact, bool) {
	i := slices.IndexFunc(artifacts, func(a artifact) bool { return a.Type == fileType })
	if i < 0 {
		return artifact{}, false
	}
	return artifacts[i], true
}

// objectKey has the shape of a direct upload's key, which holds no file name.
func objectKey(j *Job, fileType string) string {
	project, unique := hexSHA256(decimal(j.ProjectID)), hexSHA256(fmt.Sprint(j.ID, "/", fileType))
	return fmt.Sprintf("%s/%s/%s/@final/%s/%s/%s", project[:2], project[2:4], project, unique[:2], unique[2:4], unique[4:])
}

func hexSHA256(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) }

func digest(o bucket.Object) string {
	sum := sha256.New()
	if _, err := io.Copy(sum, io.NewSectionReader(o, max(o.Size()-digestedBytes, 0), min(o.Size(), digestedBytes))); err != nil {
		panic("fakegitlab: " + err.Error())
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func content(o bucket.Object) *io.SectionReader { return io.NewSectionReader(o, 0, o.Size()) }

// describeType returns the stored name and the format of a type of artifact,
// and whether file_type may ask for it.
func describeType(fileType string) (name, format string, downloadable bool) {
	for format, names := range map[string]map[string]string{
		"zip": {archiveType: "artifacts.zip", "lsif": "lsif.json.zip", "scip": "index.scip.zip"},
		"gzip": {
			"cobertura": "cobertura-coverage.xml.gz", "jacoco": "jacoco-coverage.xml.gz", "dotenv": ".env.gz",
			"junit": "junit.xml.gz", "metrics": "metrics.txt.gz", "cyclonedx": "gl-sbom.cdx.json.gz",
		},
		"raw": {
			"accessibility": "gl-accessibility.json", "api_fuzzing": "gl-api-fuzzing-report.json",
			"codequality": "gl-code-quality-report.json", "container_scanning": "gl-container-scanning-report.json",
			"dast": "gl-dast-report.json", "dependency_scanning": "gl-dependency-scanning-report.json",
			"license_scanning": "gl-license-scanning-report.json", "performance": "performance.json",
			"browser_performance": "browser-performance.json", "load_performance": "load-performance.json",
			"sast": "gl-sast-report.json", "secret_detection": "gl-secret-detection-report.json",
			"requirements": "requirements.json", "requirements_v2": "requirements_v2.json",
			"cluster_image_scanning": "gl-cluster-image-scanning-report.json", "sarif": "gl-sarif-report.sarif",
		},
	} {
		if name, found := names[fileType]; found {
			return name, format, true
		}
	}
	return fileType, "raw", false
}
