package api

import (
	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/rdfstore"
)

// Cluster is the part of a Status that only a cluster has.
type Cluster struct {
	Members  []Member                 `json:"members"`
	Replicas []rdfstore.ReplicaStatus `json:"replicas"`
	// Upgrade is the last rolling upgrade, if there has been one.
	Upgrade *memberdb.Upgrade `json:"upgrade,omitempty"`
}

// Silent is the state of a member that has stopped reporting.
const Silent = "silent"

// A Member is one process.
type Member struct {
	memberdb.Member
	// Leases is set for a worker, and Crawler for a supervisor.
	Leases  *memberdb.LeaseCounts `json:"leases,omitempty"`
	Crawler *memberdb.Crawler     `json:"crawler,omitempty"`
}
