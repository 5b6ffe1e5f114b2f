package api

import "github.com/lodestone/lodestone/crawl"

// A Job is the reply about one job.
type Job struct {
	crawl.Status
	// Hosts is given if the parameter "hosts" asks for it.
	Hosts []crawl.HostCounts `json:"hosts,omitempty"`
	// Resumed says that a submission took up an unfinished job that asked the same.
	Resumed bool `json:"resumed,omitempty"`
	// Requeued is the number of URLs that a retry queued again.
	Requeued int64 `json:"requeued,omitempty"`
	// Unattended says that no process is there to run jobs that nobody waits for.
	Unattended bool `json:"unattended,omitempty"`
}
