package cluster

import (
	"context"
	"net"
	"net/http"
	"testing"
)

func TestAMonitorOnLoopbackRefusesAReboundName(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer NewMonitor().Serve(listener, func(context.Context) error { return nil })()
	for host, want := range map[string]int{"127.0.0.1": 200, "localhost:9": 200, "rebound.test": 403} {
		request, _ := http.NewRequest(http.MethodGet, "http://"+listener.Addr().String()+"/metrics", nil)
		request.Host = host
		reply, err := new(http.Transport).RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		if reply.Body.Close(); reply.StatusCode != want {
			t.Errorf("%s: %s", host, reply.Status)
		}
	}
}
