// Package crawler records jobs and runs them. Package crawl is its public front.
//
// Jobs turns a Spec into rows of the catalog, and a Worker turns those rows into
// a plan for package worker. The two meet only in the catalog.
package crawler
