package fakegitlab

import (
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
)

// A TokenKind decides which headers and routes take a token.
type TokenKind int

// The kinds of token.
const (
	AccessToken TokenKind = iota // personal, project or group
	OAuthToken                   // only as Authorization: Bearer
	JobToken                     // valid while the job Token.JobID has the status "running"
	FineGrained                  // its Scopes are permissions, such as "download_job_artifact"
)

// A Token signs in a user. Users exist by being named here and in [Members].
type Token struct {
	Secret string
	User   string
	Kind   TokenKind
	Scopes []string // by default read_api
	JobID  int64

	Application string // the client id that an OAuthToken was issued to

	Expired, Revoked bool
	Blocked          bool // the user is blocked
}

// A Role is a member's access level.
type Role int

// The roles, with GitLab's numbers.
const (
	Guest Role = 10 * (iota + 1)
	Reporter
	Developer
	Maintainer
	Owner
)

// Members maps user names to roles.
type Members map[string]Role

// Files maps a repository's paths to their content. See also [LFS].
type Files map[string]bucket.Object

// A Project is private unless it says otherwise.
type Project struct {
	ID       int64
	Path     string   // such as "group/app"
	OldPaths []string // from before a rename
	Members  Members

	Public            bool
	PrivateBuilds     bool    // public_builds is off: jobs are for Reporters and up
	JobTokenAllowlist []int64 // other projects whose job tokens may come in

	// AllowedIPs is the IP restriction of the project's group, as prefixes.
	AllowedIPs []string
	// FineGrainedOnly means that the group turns other access tokens away.
	FineGrainedOnly bool

	// Rules are the AI exclusion rules. Nil was never set, and is sent as null.
	Rules []string

	DefaultBranch string           // by default "main"
	Files         Files            // on the default branch; nil is an empty repository
	Refs          map[string]Files // other branches and tags
}

// Storage is where an artifact is kept and how it is sent.
type Storage int

// The storage modes.
const (
	Redirect Storage = iota // in the bucket; GitLab answers 302 with a signed URL
	Local                   // on GitLab's disk
	Proxy                   // in the bucket; GitLab relays it (proxy_download)
)

// Access is an artifact's access setting: the least role that may read it.
type Access Role

// The access settings.
const (
	AccessAll        Access = 0
	AccessDeveloper         = Access(Developer)
	AccessMaintainer        = Access(Maintainer)
	AccessNone              = Access(Owner + 1)
)

// A Job is a CI job and what it uploaded.
type Job struct {
	ID, ProjectID int64
	PipelineID    int64  // the pipeline need not be added unless it is asked for
	Name          string // by default "test"
	Stage         string // by default "test"
	Status        string // by default "success"
	FailureReason string // by default "script_failure", if the job failed
	AllowFailure  bool
	Retried       bool // a later attempt replaces it in listings

	Log    bucket.Object // as the runner sent it
	Debug  bool          // CI_DEBUG_TRACE was on, so the log is for Developers and up
	Erased bool          // the log and all artifacts were deleted

	// Archive is the zip. Nil means never uploaded, erased, or expired and deleted.
	Archive bucket.Object
	Storage Storage
	Access  Access
	Reports []Report

	ExpireAt   time.Time // once past, the archive awaits deletion, unless Kept
	Kept       bool      // the pipeline's artifacts are locked
	Lost       bool      // the records remain, but the files are gone from storage
	NoChecksum bool      // no SHA-256 was recorded, so there is no real ETag

	Trigger    bool  // a bridge job, which only the bridges route shows
	Downstream int64 // the pipeline that it started, if any
}

// A Report is an artifact other than the archive.
type Report struct {
	Type    string        // such as "junit"
	Data    bucket.Object // as stored: gzipped, for the types that are
	Storage Storage
	Access  Access
}

// A Pipeline groups the jobs that name it.
type Pipeline struct {
	ID, ProjectID int64
	Ref           string // by default the project's default branch
	Status        string // by default "success"

	// Source is by default "push". A child pipeline has "parent_pipeline", one
	// started from another project "pipeline", and one for a merge request
	// "merge_request_event", with the Ref refs/merge-requests/<iid>/head.
	Source string

	// YAMLErrors is the fault in the configuration of a pipeline that failed with no jobs.
	YAMLErrors string

	// Outdated means that the ref has since moved or been deleted, so that
	// pipelines/latest does not find the pipeline.
	Outdated bool
}

// A MergeRequest belongs to its target project. The pipelines of one from a
// fork usually belong to the fork.
type MergeRequest struct {
	ProjectID, IID  int64
	SourceProjectID int64   // by default ProjectID
	SourceBranch    string  // by default "feature"
	State           string  // by default "opened"
	HeadPipeline    int64   // 0 is none
	Pipelines       []int64 // its earlier pipelines
}
