package rdfstore_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/lodestone/lodestone/internal/store/replicated"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdfstore"
)

func TestARosterOfANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	conn := storetest.NewCluster(t, replicated.ClusterOptions{}).Conn
	js, _ := jetstream.New(conn)
	roster, err := js.KeyValue(t.Context(), "LODESTONE_ROSTER")
	if err == nil {
		_, err = roster.PutString(t.Context(), "map", `{"format": 9, "shards": 1}`)
	}
	if err != nil {
		t.Fatal(err)
	}
	if _, err := rdfstore.Connect(t.Context(), conn); !strings.Contains(fmt.Sprint(err), "use a newer Lodestone") {
		t.Errorf("got %v", err)
	}
}
