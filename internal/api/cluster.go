package api

import "github.com/lodestone/lodestone/internal/catalog"

// Cluster is the part of a Status that only a cluster has.
type Cluster struct {
	Members  []Member  `json:"members"`
	Replicas []Replica `json:"replicas"`
	// Upgrade is the last rolling upgrade, if there has been one.
	Upgrade *catalog.Upgrade `json:"upgrade,omitempty"`
}

// Silent is the state of a member that has stopped reporting.
const Silent = "silent"

// A Member is one process.
type Member struct {
	catalog.Member
	// Leases is set for a worker, and Crawler for a supervisor.
	Leases  *catalog.Holding `json:"leases,omitempty"`
	Crawler *catalog.Crawler `json:"crawler,omitempty"`
}

// A Replica is one live copy of a shard.
type Replica struct {
	Name  string `json:"name"`
	Shard int    `json:"shard"`
	// Position is how far it has applied the commit log, and Lag how many entries it is behind.
	Position uint64 `json:"position"`
	Lag      uint64 `json:"lag"`
}
