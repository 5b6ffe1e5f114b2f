package viewer

import (
	"io"
	"net/http"
	"time"

	"github.com/lodestone/lodestone/internal/service/api/route"
)

const (
	// stallTimeout is how long a client may send or take nothing in mid-body.
	stallTimeout = time.Minute
	// A larger request takes a turn before it is read, since queries and forms are held in memory and parsed.
	smallRequest = 64 << 10
)

// Querying reports whether a query is running or has only just ended.
func (v *Viewer) Querying() bool { return v.queries.Reads.Busy() }

// serveInTurn serves a request. A reader's large one first waits for a turn, which bounds the memory that they take.
func (v *Viewer) serveInTurn(needs route.Role, serve handler, w http.ResponseWriter, r *http.Request) error {
	small := r.ContentLength >= 0 && r.ContentLength+int64(len(r.URL.RawQuery)) <= smallRequest
	if small || needs == route.Writer || isOwner(r) {
		return serve(w, r)
	}
	if err := v.large.Enter(r.Context()); err != nil {
		return err
	}
	defer v.large.Leave()
	return serve(w, r)
}

// A stallLimitedBody fails a read that waits longer than stallTimeout. The whole body has no time limit.
type stallLimitedBody struct {
	io.ReadCloser
	connection *http.ResponseController
}

func (b *stallLimitedBody) Read(p []byte) (int, error) {
	_ = b.connection.SetReadDeadline(time.Now().Add(stallTimeout))
	n, err := b.ReadCloser.Read(p)
	_ = b.connection.SetReadDeadline(time.Time{})
	return n, err
}
