package watch_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lodestone/lodestone/internal/service/watch"
)

const values = `SELECT ?v { ?s :v ?v }`

func TestWebhooksAreSignedAndRetriedInOrder(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var key []byte
	var attempts []int64
	ids := map[string]int64{}
	hang := make(chan struct{})
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			<-hang
			return
		}
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		mac := hmac.New(sha256.New, key)
		fmt.Fprintf(mac, "%s.%s.%s", r.Header.Get("Webhook-Id"), r.Header.Get("Webhook-Timestamp"), body)
		var e watch.Event
		if json.Unmarshal(body, &e) != nil || r.Header.Get("Webhook-Signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
			t.Errorf("%v with %s", r.Header, body)
		}
		if attempts, ids[r.Header.Get("Webhook-Id")] = append(attempts, e.ID), e.ID; len(attempts) == 2 || len(attempts) == 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer receiver.Close()
	defer close(hang)

	f := newFixture(t)
	f.opts.Network.Proxy = receiver.URL
	f.add(watch.Spec{Name: "slow", Query: values, Webhook: "http://hooks.test/slow"})
	added := f.add(watch.Spec{Name: "w", Query: values, Webhook: "http://hooks.test/token"})
	key, _ = base64.StdEncoding.DecodeString(strings.TrimPrefix(added.Secret, "whsec_"))
	if shown := f.status("w"); shown.Secret != "" || shown.Webhook != "http://hooks.test" {
		t.Errorf("it shows %+v", shown)
	}
	for i := range 3 {
		f.put("x:d", minute(i), fmt.Sprintf(":s :v %d .", i))
	}
	f.start()
	eventually(t, "three deliveries", func() bool { return f.status("w").Delivered == 3 })
	f.put("x:d", minute(9), ":s :v 9 .")
	f.start()
	eventually(t, "the fourth", func() bool { return f.status("w").Delivered == 4 })
	f.stop()
	mu.Lock()
	defer mu.Unlock()
	// The restart may have cut off the reply to the last.
	if want := []int64{1, 2, 2, 2, 3, 4}; !slices.Equal(attempts[:len(want)], want) || len(ids) != 4 || f.status("slow").Delivered != 0 {
		t.Errorf("attempts %v under the ids %v", attempts, ids)
	}
}

func TestWebhooksMeetTheAddressGuard(t *testing.T) {
	t.Parallel()
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer receiver.Close()
	f := newFixture(t)
	f.add(watch.Spec{Name: "w", Query: values, Webhook: receiver.URL})
	f.put("x:d", minute(0), ":s :v 1 .")
	f.start()
	eventually(t, "the refusal", func() bool { return strings.Contains(f.status("w").DeliveryFault, "loopback") })
	f.opts.Network.AllowPrivate = true
	f.start()
	eventually(t, "the delivery", func() bool { return f.status("w").Delivered == 1 && f.status("w").DeliveryFault == "" })
}

func TestNATSSubjects(t *testing.T) {
	t.Parallel()
	for _, withJetStream := range []bool{false, true} {
		s, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true, JetStream: withJetStream, StoreDir: t.TempDir()})
		check(t, err)
		s.Start()
		t.Cleanup(s.WaitForShutdown)
		t.Cleanup(s.Shutdown)
		eventually(t, "NATS", func() bool { return s.ReadyForConnections(time.Second) })
		conn, err := nats.Connect("", nats.InProcessServer(s))
		check(t, err)
		t.Cleanup(conn.Close)
		messages, err := conn.SubscribeSync("alerts.values")
		check(t, err)
		var stream jetstream.Stream
		if withJetStream {
			js, err := jetstream.New(conn)
			check(t, err)
			stream, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "ALERTS", Subjects: []string{"alerts.>"}})
			check(t, err)
		}

		f := newFixture(t)
		f.add(watch.Spec{Name: "w", Query: values, Subject: "alerts.values"})
		f.put("x:d", minute(0), ":s :v 1 .")
		f.put("x:d", minute(1), ":s :v 2 .")
		f.start()
		eventually(t, "the want of a connection", func() bool { return strings.Contains(f.status("w").DeliveryFault, "--watch-nats") })
		f.opts.NATS = conn
		f.start()
		for i, want := range []string{"+1", "+2 -1"} {
			message, err := messages.NextMsg(time.Minute)
			check(t, err)
			var e watch.Event
			if check(t, json.Unmarshal(message.Data, &e)); changes(e) != want || !strings.HasSuffix(message.Header.Get(nats.MsgIdHdr), fmt.Sprint("_", i+1)) {
				t.Errorf("got %v %s", message.Header, message.Data)
			}
		}
		eventually(t, "the record of it", func() bool { return f.status("w").Delivered == 2 })
		if withJetStream {
			if info, err := stream.Info(t.Context()); err != nil || info.State.Msgs != 2 {
				t.Errorf("the stream has %+v (%v)", info, err)
			}
		}
	}
}

// natsUsers starts a server on which the user "alerts" may only publish to alerts.>, and "all" may do anything.
func natsUsers(t *testing.T) (alerts, all *nats.Conn) {
	only := &server.Permissions{Publish: &server.SubjectPermission{Allow: []string{"alerts.>"}}, Subscribe: &server.SubjectPermission{Deny: []string{">"}}}
	s, err := server.NewServer(&server.Options{
		DontListen: true, NoSigs: true, JetStream: true, StoreDir: t.TempDir(),
		Users: []*server.User{{Username: "alerts", Password: "x", Permissions: only}, {Username: "all", Password: "x"}},
	})
	check(t, err)
	s.Start()
	t.Cleanup(s.WaitForShutdown)
	t.Cleanup(s.Shutdown)
	eventually(t, "NATS", func() bool { return s.ReadyForConnections(time.Second) })
	connect := func(user string) *nats.Conn {
		conn, err := nats.Connect("", nats.InProcessServer(s), nats.UserInfo(user, "x"), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
		check(t, err)
		t.Cleanup(conn.Close)
		return conn
	}
	return connect("alerts"), connect("all")
}

func TestNATSPermissionsAndLargeEvents(t *testing.T) {
	t.Parallel()
	alerts, all := natsUsers(t)
	messages, err := all.SubscribeSync("alerts.values")
	check(t, errors.Join(err, all.Flush()))
	f := newFixture(t)
	f.opts.NATS = alerts
	f.add(watch.Spec{Name: "allowed", Query: values, Subject: "alerts.values"})
	f.add(watch.Spec{Name: "denied", Query: values, Subject: "other.values"})
	var markup strings.Builder
	for i := range 300 {
		fmt.Fprintf(&markup, ":s :v '%d%s' .\n", i, strings.Repeat("<b>", 500))
	}
	f.put("x:markup", minute(0), markup.String())
	f.put("x:geometry", minute(1), ":s :v '"+strings.Repeat("1 2,", 300_000)+"' .")
	f.put("x:small", minute(2), ":s :v 1 .")
	f.start()
	var rows, omitted int
	for e := (watch.Event{}); !e.Time.Equal(minute(2)); {
		message, err := messages.NextMsg(time.Minute)
		check(t, err)
		e = watch.Event{}
		check(t, json.Unmarshal(message.Data, &e))
		rows, omitted = rows+len(e.Changes), omitted+e.Omitted
	}
	if rows != 301 || omitted != 1 {
		t.Errorf("%d rows came, and %d were left to the API", rows, omitted)
	}
	eventually(t, "the denial", func() bool { return strings.Contains(f.status("denied").DeliveryFault, "Permissions Violation") })
	if n := f.status("denied").Delivered; n != 0 {
		t.Errorf("%d denied events count as delivered", n)
	}
}
