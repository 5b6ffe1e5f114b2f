package viewer_test

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/lodestone/lodestone/internal/server/viewer"
)

func TestJobsAreSteeredAsTheDescriptionSays(t *testing.T) {
	t.Parallel()
	s := newSite(t, viewer.Config{})
	created := s.do("POST", "/api/jobs", `{"seeds": ["http://a.test/"], "depth": 2}`)
	s.expect(created, 201, `{"id":1,"state":"queued"`)
	s.expect(s.do("POST", "/api/jobs/1/pause", ""), 200, `"state":"paused"`)
	s.expect(s.do("POST", "/api/jobs/1/cancel", ""), 200, `"state":"cancelled"`)
	s.expect(s.do("POST", "/api/jobs/1/resume", ""), 409, `"error"`)
	s.expect(s.do("GET", "/api/jobs/latest/log?outcome=cancelled", ""), 200, `"url":"http://a.test/"`)
	s.expect(s.do("GET", "/api/jobs/2", ""), 404, `"error"`)
	s.expect(s.do("POST", "/api/jobs", `{"seeds": []}`), 400, "seed")
	s.expect(s.do("POST", "/api/jobs", `{"seeds": `), 400, "JSON")

	text := s.do("GET", "/api/openapi.json", "").body
	var description struct {
		Paths      map[string]map[string]struct{ Responses map[string]any }
		Components struct {
			Schemas map[string]struct{ Properties map[string]any }
		}
	}
	var job map[string]any
	if json.Unmarshal([]byte(text), &description) != nil || json.Unmarshal([]byte(created.body), &job) != nil {
		t.Fatal(text, created.body)
	}
	if description.Paths["/api/jobs"]["post"].Responses["201"] == nil {
		t.Errorf("it describes %v", description.Paths["/api/jobs"])
	}
	for field := range job {
		if description.Components.Schemas["api.Job"].Properties[field] == nil {
			t.Errorf("a job's %q is not described", field)
		}
	}
	for _, reference := range regexp.MustCompile(`#/components/schemas/([^"]+)`).FindAllStringSubmatch(text, -1) {
		if _, ok := description.Components.Schemas[reference[1]]; !ok {
			t.Errorf("%s is not defined", reference[1])
		}
	}
}
