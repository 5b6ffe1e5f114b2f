package api

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
)

// InProcess returns a transport that calls a handler directly. Bodies stream in
// both directions, and closing a reply's body waits for the handler to return.
func InProcess(handler http.Handler) http.RoundTripper { return inProcess{handler} }

type inProcess struct{ handler http.Handler }

func (t inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	request = request.WithContext(ctx)
	if request.Body == nil {
		request.Body = http.NoBody
	}
	body, pipe := io.Pipe()
	e := &exchange{header: http.Header{}, pipe: pipe, PipeReader: body, cancel: cancel, started: make(chan struct{})}
	e.reply = http.Response{Body: e, Trailer: http.Header{}, Request: request}
	e.served.Go(func() {
		defer request.Body.Close()
		t.handler.ServeHTTP(e, request)
		e.WriteHeader(http.StatusOK)
		for key, values := range e.header {
			if name, ok := strings.CutPrefix(key, http.TrailerPrefix); ok {
				e.reply.Trailer[name] = values
			}
		}
		pipe.Close()
	})
	<-e.started
	return &e.reply, nil
}

// An exchange is the handler's ResponseWriter and the caller's reply body.
type exchange struct {
	*io.PipeReader
	pipe    *io.PipeWriter
	header  http.Header
	reply   http.Response
	started chan struct{}
	served  sync.WaitGroup
	cancel  context.CancelFunc
}

func (e *exchange) Header() http.Header { return e.header }

func (e *exchange) WriteHeader(status int) {
	if e.reply.StatusCode == 0 {
		e.reply.StatusCode, e.reply.Header = status, e.header.Clone()
		close(e.started)
	}
}

func (e *exchange) Write(p []byte) (int, error) {
	e.WriteHeader(http.StatusOK)
	return e.pipe.Write(p)
}

func (e *exchange) Flush() { e.WriteHeader(http.StatusOK) }

func (e *exchange) Close() error {
	e.cancel()
	err := e.PipeReader.Close()
	e.served.Wait()
	return err
}
