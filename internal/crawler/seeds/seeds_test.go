package seeds

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestRead(t *testing.T) {
	const two = "http://a.test/1 http://b.test/2"
	for file, want := range map[string]string{
		"http://a.test/1\nhttp://b.test/2\n":                                                two,
		"\uFEFF# seeds, all\r\n\r\n  http://a.test/1  # first\r\n\u00a0b.test/2\t\r\n":      two,
		"<http://a.test/1>\r\"http://b.test/2\"":                                            two,
		"URL\na.test/1\nb.test/2":                                                           two,
		"name,url\nA,http://a.test/1\n,,\n\"B, \"\"the\"\"\nsecond\",\"http://b.test/2\"\n": two,
		"sep=;\nNaam;Pagina;Prijs\nA; a.test/1 ;1,5\nB;b.test/2;2,5":                        two,
		"licence\tSeed URL\nhttp://l.test/\ta.test/1\nhttp://l.test/\tb.test/2":             two,
		"Our sites\n\nname;url\nA;a.test/1\nB;b.test/2":                                     two,
		"1,a.test/1\n2,b.test/2":                                                            two,
		"http://a.test/1,The first\nhttp://b.test/2,Second":                                 two,
		"mail,page\nada@a.test,http://a.test/1\nbob@b.test,http://b.test/2":                 two,
		"http://a.test/1\t3\nhttp://b.test/2\t4":                                            two,
		"http://a.test/x.ttl,turtle\nhttp://b.test/2,other":                                 "http://a.test/x.ttl http://b.test/2",
		"http://a.test/Paris,_Texas\nhttp://a.test/x;v=1?a=1,2":                             "http://a.test/Paris,_Texas http://a.test/x;v=1?a=1,2",
		"localhost:8080/x\n//a.test/\n[::1]:80":                                             "http://localhost:8080/x http://a.test/ http://[::1]:80",
		"a.test\nftp://b.test/\nword\n12.5\nhttp://\nhttp://c.test http://d.test":           "http://a.test !2 !3 !4 !5 !6",
		"name,url\nA,\nB,http://b.test/2\nC\nD,n/a":                                         "http://b.test/2 !2 !4 !5",
		"name,url\nA,a.test/1\n\"B,b.test/2\nC,c.test/3":                                    "http://a.test/1 !3",
	} {
		got, faults, err := readAll(iotest.OneByteReader(strings.NewReader(file)))
		for _, f := range faults {
			got = append(got, fmt.Sprint("!", f.Line))
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%q: got %v, %v; want %s", file, got, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("a;url\n\"x\ny\";a.test\n")
	f.Fuzz(func(t *testing.T, file string) {
		urls, _, _ := readAll(strings.NewReader(file))
		for _, url := range urls {
			if _, err := Complete(url); err != nil {
				t.Errorf("%q was let through: %v", url, err)
			}
		}
	})
}

func readAll(r io.Reader) (urls []string, faults []Fault, err error) {
	err = Read(r, func(url string) error {
		urls = append(urls, url)
		return nil
	}, func(f Fault) { faults = append(faults, f) })
	return urls, faults, err
}
