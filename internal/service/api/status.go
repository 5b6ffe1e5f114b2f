package api

import (
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
	"github.com/lodestone/lodestone/rdfstore"
)

// Status is the reply to GET /api/status.
type Status struct {
	Epoch     rdfstore.Epoch `json:"epoch"`
	Shards    int            `json:"shards"`
	Documents int64          `json:"documents"`
	Quads     int64          `json:"quads"`
	Versions  int64          `json:"versions"`
	Terms     int64          `json:"terms"`
	Segments  int            `json:"segments"`
	// IndexBytes is the size of the store's shards, and Bytes that of the whole data folder.
	IndexBytes int64 `json:"index_bytes"`
	Bytes      int64 `json:"bytes,omitempty"`
	// Jobs counts the jobs in each state.
	Jobs map[string]int64 `json:"jobs"`
	// Watermark has that of each stage.
	Watermark watermark.Marks `json:"watermark"`
	// Fault says why the archive takes no writes, if it does not.
	Fault string `json:"fault,omitempty"`
	// Cluster is set by a cluster. While a shard is down, Fault says so, and its contents go uncounted.
	Cluster *Cluster `json:"cluster,omitempty"`
}
