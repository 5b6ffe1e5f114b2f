// Package crawl is the crawler: a Spec says what to crawl, Options how requests
// reach the web, and Jobs reports on such requests and steers them. A program
// runs a crawl with Archive.Crawl of package lodestone, whose example shows how.
//
// Jobs and Workers meet only in the catalog, so they may be in one process or
// in many. docs/crawling.md describes what a crawl does.
package crawl
