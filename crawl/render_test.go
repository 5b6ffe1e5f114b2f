package crawl_test

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/testing/testenv"
)

const shell = `<div id="root"></div><img src="/logo.png"><script src="/app.js"></script>`

// watchedPort listens on loopback by TCP and UDP, and counts whatever reaches it.
func watchedPort(t *testing.T) (address string, reached *atomic.Int64) {
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	udp, err := net.ListenPacket("udp", tcp.Addr().String())
	check(t, err)
	t.Cleanup(func() { tcp.Close(); udp.Close() })
	reached = new(atomic.Int64)
	go func() {
		if conn, err := tcp.Accept(); err == nil {
			reached.Add(1)
			conn.Close()
		}
	}()
	go func() {
		if _, _, err := udp.ReadFrom(make([]byte, 1500)); err == nil {
			reached.Add(1)
		}
	}()
	return tcp.Addr().String(), reached
}

func TestRender(t *testing.T) {
	testenv.Program(t, "chromium")
	t.Parallel()
	a := newArchive(t)
	other, reached := watchedPort(t)
	a.handle("http://a.test/robots.txt", reply(200, "User-agent: *\nDisallow: /private"))
	a.handle("http://a.test/p*", page(shell))
	a.handle("http://a.test/p1", func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = nil // so that none is sent
		fmt.Fprint(w, "<!DOCTYPE html>"+shell)
	})
	a.handle("http://a.test/p3", page(`<meta property="og:title" content="An application">`+shell))
	a.handle("http://a.test/hungry", page(`<script>for (const kept = []; ; ) kept.push(new Uint8Array(1 << 24).fill(1))</script>`))
	a.handle("http://a.test/api/*", redirect(302, "/name"))
	a.handle("http://a.test/name", reply(200, gzipped(`{"name": "Zoë"}`), "Content-Encoding", "gzip"))
	a.handle("http://a.test/app.js", reply(200, strings.ReplaceAll(`
		alert("hello");
		for (const url of ["/private", "http://OTHER/fetch"]) fetch(url).catch(() => {});
		fetch("/post", {method: "POST"}).catch(() => {});
		new WebSocket("ws://OTHER/");
		new Worker(URL.createObjectURL(new Blob(["fetch('http://OTHER/worker')"])));
		document.body.insertAdjacentHTML("beforeend", '<iframe src="http://OTHER/frame"></iframe><link rel="preconnect" href="http://OTHER">');
		const peer = new RTCPeerConnection({iceServers: [{urls: ["stun:OTHER", "turn:OTHER?transport=tcp"], username: "u", credential: "p"}]});
		peer.createDataChannel("d");
		peer.setLocalDescription();
		fetch("/api" + location.pathname).then(r => r.json()).then(data => setTimeout(() => {
			const script = document.createElement("script");
			script.type = "application/ld+json";
			script.text = JSON.stringify({"@id": "#it", "http://terms.test/name": data.name});
			document.head.append(script);
		}, 500));`, "OTHER", other), "Content-Type", "text/javascript"))

	s := spec(0, "a.test/p1", "a.test/hungry", "a.test/p2", "a.test/p3")
	a.crawl(s)
	a.expect("http://a.test/p1 not-rdf --render")
	s.Render = true
	equal(t, "documents", a.crawl(s).Documents, 3)
	a.expect("http://a.test/p1 stored", "http://a.test/hungry failed cannot be rendered")
	a.holds(`<http://a.test/p2#it> <http://terms.test/name> "Zoë"`, true)
	a.holds(`<http://a.test/p3#it>`, true)
	equal(t, "requests for the script, the forbidden path, the POST and the image",
		fmt.Sprint(a.hits("http://a.test/app.js"), a.hits("http://a.test/private"), a.hits("http://a.test/post"), a.hits("http://a.test/logo.png")), "1 0 0 0")
	equal(t, "ways to the other server", reached.Load()+int64(len(a.asked("http://"+other))), 0)
	equal(t, "the script is archived", strings.Contains(a.captured(), "WARC-Target-URI: http://a.test/app.js"), true)
	a.replayChangesNothing(4)

	a.handle("http://a.test/name", reply(404, ""))
	s.Seeds = []string{"a.test/p3"}
	a.crawl(s)
	a.expect("http://a.test/p3 not-rdf the last good version stands")
}

func TestRenderNamesAMissingBrowser(t *testing.T) {
	t.Setenv("LODESTONE_CHROMIUM", "/no/such/program")
	a, s := newArchive(t), spec(0, "a.test")
	s.Render = true
	id := a.submit(s)
	check(t, a.worker().RunJob(t.Context(), id))
	if status := a.status(id); status.State != crawl.Failed || !strings.Contains(status.Reason, "LODESTONE_CHROMIUM") {
		t.Errorf("got %+v", status)
	}
}
