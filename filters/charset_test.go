package filters_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/lodestone/lodestone/rdf"
)

func encode(e encoding.Encoding, text string) string { return must(e.NewEncoder().String(text)) }

func TestEverySyntaxInEveryEncoding(t *testing.T) {
	for syntax, body := range samples {
		for name, e := range map[string]encoding.Encoding{
			"UTF-8 with a mark":    unicode.UTF8BOM,
			"UTF-16LE with a mark": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
			"UTF-16BE with a mark": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
			"UTF-16LE":             unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
			"UTF-16BE":             unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
			"UTF-32LE with a mark": utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
			"Latin-1":              charmap.ISO8859_1,
			"UTF-8":                encoding.Nop,
		} {
			for _, declared := range []string{"", "text/plain; charset=utf-8", `text/plain; charset="ISO-8859-1"`, "text/plain;charset=utf-16"} {
				t.Run(string(syntax)+" in "+name+" as "+declared, func(t *testing.T) {
					for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
						read(encode(e, strings.ReplaceAll(body, "\n", lineEnd)), declared).want(t, triple)
					}
				})
			}
		}
	}
}

func TestDeclaredAndGuessedCharsets(t *testing.T) {
	const russian, nihongo, polish = "Съешь же ещё этих мягких французских булок, да выпей чаю", "これは日本語で書かれた短い文章です。文字コードを調べます。", "Zażółć gęślą jaźń"
	for name, c := range map[string]struct {
		prolog, text, header string
		syntax               rdf.Syntax
		encoding             encoding.Encoding
		chosen               string
	}{
		"XML declaration":            {`<?xml version="1.0" encoding='ISO-8859-2'?>`, polish, "", rdf.RDFXML, charmap.ISO8859_2, "iso-8859-2"},
		"over a server's default":    {`<?xml version="1.0" encoding="ISO-8859-2"?>`, polish, "text/xml; charset=iso-8859-1", rdf.RDFXML, charmap.ISO8859_2, "iso-8859-2"},
		"a lying declaration":        {`<?xml version="1.0" encoding="ISO-8859-1"?>`, polish, "", rdf.RDFXML, encoding.Nop, "utf-8"},
		"a lying header":             {"", russian, "text/turtle; charset=windows-1251", rdf.Turtle, encoding.Nop, "utf-8"},
		"far into the file":          {strings.Repeat("# ASCII\n", 20000), polish, "text/turtle; charset=windows-1250", rdf.Turtle, charmap.Windows1250, "windows-1250"},
		"meta charset":               {`<html><meta charset=Shift_JIS>`, nihongo, "", rdf.HTML, japanese.ShiftJIS, "shift_jis"},
		"meta http-equiv":            {`<html><META http-equiv="Content-Type" content="text/html; charset=koi8-r">`, russian, "", rdf.HTML, charmap.KOI8R, "koi8-r"},
		"undeclared Cyrillic":        {"", russian, "", rdf.NTriples, charmap.Windows1251, "windows-1251"},
		"undeclared Japanese":        {"", nihongo, "", rdf.JSONLD, japanese.ShiftJIS, "shift_jis"},
		"undeclared Western is left": {"", "déjà créée, größer, ação", "", rdf.NTriples, charmap.Windows1252, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := read(encode(c.encoding, c.prolog+strings.Replace(samples[c.syntax], "café", c.text, 1)), c.header)
			r.want(t, strings.Replace(triple, "café", c.text, 1))
			if d := r.decision("charset"); d.Input != c.chosen {
				t.Errorf("%+v", d)
			}
		})
	}
}
