package robots

import (
	"strings"
	"testing"
	"time"
)

func TestAllows(t *testing.T) {
	const anyone = "User-agent: *\n"
	for _, c := range []struct{ file, allowed, forbidden string }{
		{"", "/ /x", ""},
		{anyone + "Disallow:", "/", ""},
		{anyone + "Disallow: /", "/robots.txt", "/ /x"},
		{anyone + "Disallow: *", "", "/ /x"},
		{anyone + "Disallow: /\nAllow: /$", "/", "/private/ /?x"},
		{anyone + "Disallow: /wiki/Special:\nAllow: /wiki/Special:EntityData/*.", "/wiki/Special:EntityData/Q1.ttl", "/wiki/Special:EntityData/Q1"},
		{anyone + "Disallow: /page\nAllow: /page", "/page", ""},
		{anyone + "Allow: /*.a\nDisallow: /folder", "/x.a", "/folder/x.a"},
		{anyone + "Disallow: /a*b", "/x/a/b /a", "/ab /a/x/bc"},
		{anyone + "Disallow: /*.gif$\nDisallow: /a*a$", "/x.gif?y /x.gifs /a", "/x.gif /x.gif.gif /aa"},
		{anyone + "Disallow: /s?z=1", "/s?a=2&z=1", "/s?z=1&a=2"},
		{anyone + "Disallow: /Case", "/case", "/Case"},
		{anyone + "Disallow: /café\nDisallow: /%7eada\nDisallow: /a%2fb", "/a/b", "/caf%C3%A9 /caf%c3%a9 /~ada /%7Eada /a%2Fb"},
		{anyone + "Disallow: /star-%2A\nDisallow: /a$b\nDisallow: /100%", "/star-x /a", "/star-* /a$b /100%25"},
		{anyone + "Disallow: /x#comment\nDISALLOW : /y\nDisallow /z\nDisallow: w", "/", "/x /y /z /w"},
		{"\uFEFFuser-agent: *\rdisallow: /x\r", "/", "/x"},
		{"Disallow: /early\n" + anyone + "Disallow: /x", "/early", "/x"},
		{anyone + "Disallow: /\n\nUser-agent: Lodestone\n", "/x", ""},
		{"User-agent: lode\nUser-agent: lodestone-news\nDisallow: /", "/x", ""},
		{"User-agent: LODESTONE/2.0\n\nSitemap: /s\nUser-agent: other\nDisallow: /a\n" + anyone + "Disallow: /b\nUser-agent: lodestone\nDisallow: /c", "/b", "/a /c"},
		{anyone + "Disallow: /a\nUser-agent: other\nDisallow: /b", "/b", "/a"},
		{anyone + "Disallow: /" + strings.Repeat("*a", 200) + "b", "/" + strings.Repeat("a", 5000), ""},
		{anyone + "Disallow: /a\n#" + strings.Repeat("x", MaxSize-40) + "\nDisallow: /beyond", "/b /beyond", "/a"},
	} {
		rules := Parse([]byte(c.file), "Lodestone")
		for want, targets := range map[bool]string{true: c.allowed, false: c.forbidden} {
			for target := range strings.FieldsSeq(targets) {
				if got, _ := rules.Allows(target); got != want {
					t.Errorf("%.100q: %.50s allowed: %v", c.file, target, got)
				}
			}
		}
	}
}

func TestDelay(t *testing.T) {
	for file, want := range map[string]time.Duration{
		"User-agent: *\nCrawl-delay: 5s":                                                       5 * time.Second,
		"User-agent: *\nCrawl-delay: 0,5":                                                      time.Second / 2,
		"User-agent: *\nCrawl-delay: soon\nCrawl-delay: NaN":                                   0,
		"User-agent: *\nCrawl-delay: 9\nDisallow:\nUser-agent: lodestone\nCrawl-delay: 2":      2 * time.Second,
		"User-agent: *\nCrawl-delay: 2\n\nUser-agent: other\nCrawl-delay: 600":                 2 * time.Second,
		"User-agent: other\nCrawl-delay: 600\n\nUser-agent: *\nDisallow: /x":                   0,
		"User-agent: lodestone\nUser-agent: other\nCrawl-delay: 3\nUser-agent: *\nDisallow: /": 3 * time.Second,
	} {
		if got := Parse([]byte(file), "Lodestone").Delay; got != want {
			t.Errorf("%q: got %v, want %v", file, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("User-agent: *\nDisallow: /a*%2f$\nCrawl-delay: 1e99"), "/a%")
	f.Fuzz(func(t *testing.T, file []byte, target string) {
		rules := Parse(file, "Lodestone")
		if ok, pattern := rules.Allows(target); rules.Delay < 0 || !ok && pattern == "" {
			t.Errorf("delay %v, pattern %q", rules.Delay, pattern)
		}
	})
}
