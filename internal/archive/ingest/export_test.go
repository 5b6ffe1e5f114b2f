package ingest

// WithoutLineage leaves readings, with their decisions and problems, out of the catalog.
var WithoutLineage = &withoutLineage
