package script

import (
	"reflect"
	"testing"
	"time"
)

func TestOnlyBoundedScriptsRunWithoutAChild(t *testing.T) {
	limits := Limits{Steps: 1000, Time: time.Minute, Memory: 64 << 20}
	for body, want := range map[string]bool{
		`return doc.size < 10 or doc.url.startswith(("a", "b"))`: true,
		`t = doc.text().lower(); reason("has " + t); return t`:   true,
		`return doc.text()[7]`:                                   true,
		`t = doc.text(); t = t + t`:                              false,
		`t = doc.text(); t += t`:                                 false,
		`t = [doc]; t = [t, t]`:                                  false,
		`t = [0]; t[0] = t`:                                      false,
		`return doc.text() * 9`:                                  false,
		`return "%s" % doc`:                                      false,
		`return 1 << 9`:                                          false,
		`return doc.text().replace("", doc.text())`:              false,
		`return [c for c in []]`:                                 false,
		`while False: pass`:                                      false,
		`return filter(doc)`:                                     false,
		`return len(range(9))`:                                   false,
		`return getattr(doc, "url")`:                             false,
		`return doc.previous`:                                    false,
	} {
		p, bad := compile("def filter(doc):\n  "+body, limits)
		if bad != nil || p.shape.Bounded != want {
			t.Fatalf("%s: want bounded %v (%v)", body, want, bad)
		}
		if !want {
			continue
		}
		pool, err := Start(t.Context(), "def filter(doc):\n  "+body, limits)
		if err != nil {
			t.Fatal(err)
		}
		task := Task{Doc: Facts{URL: "http://a.test/"}, Text: "Lava"}
		here, _ := pool.Run(t.Context(), task, nil)
		pool.local = nil
		there, err := pool.Run(t.Context(), task, nil)
		if pool.CloseIdle(); err != nil || !reflect.DeepEqual(here, there) {
			t.Errorf("%s: got %+v, and from a child %+v, %v", body, here, there, err)
		}
	}
}
