package index

// A Tuning makes the evaluator treat small data as it treats large, so that tests reach that code.
// A dataset asks for one with a method Tuning() Tuning. Zero fields change nothing.
type Tuning struct {
	// SpillBytes is how much an operator holds before it turns to the disk.
	SpillBytes int
	// Cores is how many goroutines share a query's rows, however few those are and however busy the process is.
	Cores int
	// Subjects is how many times its true number of subjects the planner takes the data to have.
	Subjects int
}
