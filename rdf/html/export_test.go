package html

// WithWholeTree returns a reader that parses all of each page.
func (r Reader) WithWholeTree() Reader {
	r.wholeTree = true
	return r
}
