// Package openfiles shares out the files that a process may have open. A quarter
// is for the connections of its clients and a quarter for those of its crawl, so
// that neither can leave the archive without a file to write to.
package openfiles

// Quarter returns wanted, or a quarter of the process's limit if that is less.
func Quarter(wanted int) int { return int(min(uint64(wanted), max(limit()/4, 1))) }
