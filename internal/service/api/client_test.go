package api_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/service/api"
)

func TestAReplyThatBreaksOffSaysSo(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "a start")
	}))
	defer server.Close()
	c := api.Client{Transport: server.Client().Transport, URL: server.URL}
	if _, err := c.Copy(t.Context(), io.Discard, api.Request{}); err == nil || !strings.Contains(err.Error(), "the output is incomplete") {
		t.Errorf("got %v", err)
	}
}
