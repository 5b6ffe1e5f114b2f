package capturedb

// A ResultSet has a bit for each capture, in each run.
type ResultSet map[[2]int64]uint64

// Add adds the result of a run on a capture.
func (s ResultSet) Add(capture int64, run int) {
	s[[2]int64{capture >> 6, int64(run)}] |= 1 << (capture & 63)
}

// Has reports whether the set has that result.
func (s ResultSet) Has(capture int64, run int) bool {
	return s[[2]int64{capture >> 6, int64(run)}]>>(capture&63)&1 != 0
}
