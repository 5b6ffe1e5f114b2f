package api

// Resharding is a line of the reply to POST /api/reshard.
type Resharding struct {
	Shards int `json:"shards"`
	// Waiting lists the new shards that have no replica ready. The last line has none.
	Waiting []int `json:"waiting,omitempty"`
}
