// Package sources keeps named publishers in step. A source is a job's spec with a name,
// a schedule and a limit on what it may lose; each of its runs is an ordinary job. This package
// records sources, starts their runs and reports on their health. What a run removes is
// decided as its job ends, by package removal.
package sources
