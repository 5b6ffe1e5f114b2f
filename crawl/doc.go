// Package crawl is the crawler: a Spec says what to crawl, Jobs records and
// steers such requests, and a Worker runs them into an archive.
//
// Jobs and Workers meet only in the catalog, so they may be in one process or
// in many. docs/crawling.md describes what a crawl does.
package crawl
