package fsst_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/lodestone/lodestone/internal/store/fsst"
)

func TestLikeStringsShrink(t *testing.T) {
	var sample [][]byte
	for i := range 300 {
		sample = append(sample, fmt.Appendf(nil, "http://example.org/resource/Thing_%d", i*37))
	}
	e := new(fsst.Encoder)
	e.Learn(sample)
	text := []byte("http://example.org/resource/Thing_123456")
	if codes := e.AppendEncoded(nil, text); len(codes) > len(text)/3 {
		t.Errorf("%d bytes became %d", len(text), len(codes))
	}
}

func FuzzAnyTextComesBack(f *testing.F) {
	f.Add([]byte("abab\x00\x00\x00abab\x00\x00\x00\xff\xff"), []byte("abab\x00"))
	f.Add([]byte("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"), bytes.Repeat([]byte("a\xffaaaaaaaaa"), 700))
	f.Add([]byte{}, []byte("\xff"))
	e := new(fsst.Encoder)
	f.Fuzz(func(t *testing.T, sample, text []byte) {
		e.Learn([][]byte{sample, sample, sample, sample})
		for _, text := range [][]byte{text, sample[:len(sample)/2]} {
			if got := e.Table().AppendDecoded(nil, e.AppendEncoded(nil, text)); !bytes.Equal(got, text) {
				t.Errorf("%q came back as %q", text, got)
			}
		}
	})
}
