package pages

import (
	"net/http"
	"strconv"
	"strings"
)

// A pager holds the addresses of the neighbouring pages, where there are any.
type pager struct{ Previous, Next string }

// pagerFor returns the pager of a list whose parameter counts the items to skip.
func pagerFor(r *http.Request, name string, size int, more bool) (p pager) {
	skip := intParam(r, name)
	if skip > 0 {
		p.Previous = linkWithParam(r, name, strconv.Itoa(max(0, skip-size)))
	}
	if more {
		p.Next = linkWithParam(r, name, strconv.Itoa(skip+size))
	}
	return p
}

// pageOf returns the items of a list that a request asks for by the parameter skip.
func pageOf[T any](r *http.Request, all []T, size int) ([]T, pager) {
	rest := all[min(intParam(r, "skip"), len(all)):]
	return rest[:min(size, len(rest))], pagerFor(r, "skip", size, len(rest) > size)
}

// A cursor pages a list that can only be read forwards, and whose pages differ in length.
// Its parameter holds the places at which the pages so far began, so that there is a way back.
type cursor struct {
	request *http.Request
	name    string
	places  []string
}

func cursorFor(r *http.Request, name string) cursor {
	const maxPlaces = 200
	places := strings.FieldsFunc(r.FormValue(name), func(c rune) bool { return c == '.' })
	return cursor{r, name, places[max(0, len(places)-maxPlaces):]}
}

// start returns the place at which this page begins.
func (c cursor) start() int64 {
	if len(c.places) == 0 {
		return 0
	}
	place, _ := strconv.ParseUint(c.places[len(c.places)-1], 10, 63) // anything else is the beginning
	return int64(place)
}

// pager returns the page's pager, given the place at which the next begins, or 0 if there is none.
func (c cursor) pager(next int64, fragment string) (p pager) {
	to := func(places ...string) string {
		return linkWithParam(c.request, c.name, strings.Trim(strings.Join(places, "."), ".")) + fragment
	}
	if len(c.places) > 0 {
		p.Previous = to(c.places[:len(c.places)-1]...)
	}
	if next > 0 {
		p.Next = to(strings.Join(c.places, "."), strconv.FormatInt(next, 10))
	}
	return p
}
