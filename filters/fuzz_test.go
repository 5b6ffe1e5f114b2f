package filters_test

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/nquads"
)

// FuzzRead checks that where the input is split changes nothing, and that whatever is accepted is strict N-Quads.
func FuzzRead(f *testing.F) {
	for _, body := range samples {
		f.Add([]byte(body), uint16(7), uint8(0))
		f.Add([]byte(triple+"\n"+body), uint16(50), uint8(1))
	}
	for _, c := range webCases {
		f.Add([]byte(c.body), uint16(9), uint8(0))
	}
	for _, body := range packings() {
		f.Add([]byte(body), uint16(3), uint8(2))
	}
	f.Add([]byte("\xff\xfe<\x00a\x00>\x00"), uint16(1), uint8(3))
	f.Add([]byte("<?xml version='1.0' encoding='koi8-r'?><!DOCTYPE a [<!ENTITY b 'c'>]><a:T "+rdfNamespaces+" rdf:about='\xe9'/>"), uint16(1), uint8(4))
	f.Add([]byte("<><>\""+strings.Repeat("\xa7", 200)), uint16(1), uint8(0)) // several charsets fit it equally
	types := []string{"", "text/turtle", "text/html; charset=gbk", "application/n-quads", "application/ld+json", "application/rdf+xml"}
	f.Fuzz(func(t *testing.T, body []byte, split uint16, mode uint8) {
		opts := filters.Options{ReadOptions: rdf.ReadOptions{Strict: mode >= 192}, FoldSchema: true, Unpacking: filters.UnpackLimits{Bytes: 1 << 20}}
		mediaType, at := types[int(mode)%len(types)], int(split)%(len(body)+1)
		whole := readInput(filters.Input{Body: bytes.NewReader(body), MediaType: mediaType}, opts)
		parts := readInput(filters.Input{Body: io.MultiReader(bytes.NewReader(body[:at]), bytes.NewReader(body[at:])), MediaType: mediaType}, opts)
		if whole.Summary != parts.Summary || !slices.Equal(whole.quads, parts.quads) || fmt.Sprint(whole.err) != fmt.Sprint(parts.err) {
			t.Fatalf("whole: %+v\nsplit: %+v", whole, parts)
		}
		if err := nquads.Read(strings.NewReader(strings.Join(whole.quads, "\n")), rdf.ReadOptions{Strict: true}, func(rdf.Quad) error { return nil }); err != nil {
			t.Fatalf("%v in %q", err, whole.quads)
		}
	})
}
