package jsonld_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/internal/testing/testenv"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/html"
	"github.com/lodestone/lodestone/rdf/jsonld"
)

type suiteTest struct {
	ID              string   `json:"@id"`
	Types           []string `json:"@type"`
	Input, Expect   string
	ExpectErrorCode string
	Option          struct {
		SpecVersion, ProcessingMode, Base, ExpandContext, RdfDirection string
		ProduceGeneralizedRdf                                          bool
		ExtractAllScripts                                              *bool
	}
}

// applies leaves out the tests of JSON-LD 1.0, and of API options that a reader of documents does not have.
func (s suiteTest) applies() bool {
	o := s.Option
	return slices.Contains(s.Types, "jld:ToRDFTest") && o.SpecVersion != "json-ld-1.0" && o.ProcessingMode != "json-ld-1.0" &&
		o.RdfDirection == "" && !o.ProduceGeneralizedRdf && (o.ExtractAllScripts == nil || *o.ExtractAllScripts)
}

// exceptions are explained in docs/reading.md.
var exceptions = []string{"#tr004"}

func TestSuite(t *testing.T) {
	suite := rdftest.Suite{Dir: filepath.Join(testenv.Unpack(t, "suites/json-ld.tar.gz"), "json-ld"), Base: "https://w3c.github.io/json-ld-api/tests/"}
	for manifest, want := range map[string]int{"toRdf-manifest.jsonld": 444, "html-manifest.jsonld": 19} {
		var tests struct{ Sequence []suiteTest }
		if err := json.Unmarshal(suite.Bytes(t, manifest), &tests); err != nil {
			t.Fatal(err)
		}
		ran := 0
		for _, test := range tests.Sequence {
			if !test.applies() {
				continue
			}
			ran++
			if fault := test.run(t, suite); (fault != "") != slices.Contains(exceptions, test.ID) {
				t.Errorf("%s: %s", test.ID, cmp.Or(fault, "it passes, but is listed as an exception"))
			}
		}
		if ran != want {
			t.Errorf("%s: ran %d tests, want %d", manifest, ran, want)
		}
	}
}

func (s suiteTest) run(t *testing.T, suite rdftest.Suite) string {
	reader := jsonld.Reader{Loader: func(_ context.Context, url string) (jsonld.Remote, error) {
		body, err := os.ReadFile(suite.Path(url))
		return jsonld.Remote{Body: body}, err
	}}
	if s.Option.ExpandContext != "" {
		reader.Context = suite.Base + s.Option.ExpandContext
	}
	read := reader.Read
	file, _, _ := strings.Cut(s.Input, "#")
	if strings.HasSuffix(file, ".html") {
		read = html.Reader{Scripts: reader}.Read
	}
	var got []rdf.Quad
	err := read(t.Context(), bytes.NewReader(suite.Bytes(t, file)), rdf.ReadOptions{Base: cmp.Or(s.Option.Base, suite.Base+s.Input), Strict: true}, collect(&got))
	var fault *rdf.SyntaxError
	switch {
	case s.ExpectErrorCode != "" && errors.As(err, &fault) && strings.HasPrefix(fault.Reason, s.ExpectErrorCode):
		return ""
	case s.ExpectErrorCode != "":
		return "want the error " + s.ExpectErrorCode + ", got " + cmp.Or(err, errors.New("none")).Error()
	case err != nil:
		return err.Error()
	case s.Expect == "":
		return ""
	}
	return rdftest.Diff(got, suite.Quads(t, s.Expect))
}

func collect(quads *[]rdf.Quad) rdf.Handler {
	return func(q rdf.Quad) error {
		*quads = append(*quads, q.Clone())
		return nil
	}
}
