package tools

// Window is the result of get_artifact_file.
type Window = window
