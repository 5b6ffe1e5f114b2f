package api

// A Repair says what was found and mended, a sentence at a time.
type Repair struct {
	Notes []string `json:"notes"`
}
