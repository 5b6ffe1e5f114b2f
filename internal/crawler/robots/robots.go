// Package robots reads robots.txt as RFC 9309 describes it, with the common
// Crawl-delay and Sitemap lines.
package robots

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// MaxSize is how much of a file is read. Section 2.5 asks for at least 500 KiB.
const MaxSize = 512 << 10

// Rules are what a file says to one crawler. The zero Rules allow everything.
type Rules struct {
	// Delay is the wait that the site asks for between requests.
	Delay time.Duration
	// Sitemaps are as the file spells them.
	Sitemaps []string

	rules []rule // the one that wins comes first
}

type rule struct {
	pattern string
	allow   bool
}

// A group gathers the lines of all groups that name one agent.
type group struct {
	named, open bool
	rules       []rule
	delay       time.Duration
}

// Parse returns the rules for the crawler with the given product token. Lines
// that it cannot read are passed over, so it never fails.
func Parse(file []byte, token string) Rules {
	if len(file) > MaxSize {
		file = file[:max(0, bytes.LastIndexAny(file[:MaxSize], "\r\n"))] // half a rule would be another rule
	}
	var r Rules
	var ours, anyones group
	inAgents := false
	text := strings.TrimPrefix(string(file), "\uFEFF")
	for line := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == '\r' || c == '\n' }) {
		switch key, value := splitLine(line); key {
		case "user-agent", "useragent":
			if !inAgents {
				ours.open, anyones.open, inAgents = false, false, true
			}
			if strings.EqualFold(productToken(value), token) {
				ours.named, ours.open = true, true
			} else if value == "*" || strings.HasPrefix(value, "* ") {
				anyones.open = true
			}
		case "allow", "disallow", "crawl-delay":
			// A Crawl-delay ends a list of agents too, as those who write one mean it to.
			inAgents = false
			ours.add(key, value)
			anyones.add(key, value)
		case "sitemap":
			r.Sitemaps = append(r.Sitemaps, value)
		}
	}
	if !ours.named {
		ours = anyones
	}
	r.Delay, r.rules = ours.delay, ours.rules
	slices.SortStableFunc(r.rules, func(a, b rule) int { return cmp.Compare(b.rank(), a.rank()) })
	return r
}

// rank puts a longer pattern above a shorter, and Allow above its equal.
func (r rule) rank() int {
	if r.allow {
		return 2*len(r.pattern) + 1
	}
	return 2 * len(r.pattern)
}

func splitLine(line string) (key, value string) {
	line, _, _ = strings.Cut(line, "#")
	key, value, found := strings.Cut(line, ":")
	if words := strings.Fields(line); !found && len(words) == 2 {
		key, value = words[0], words[1]
	}
	return strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
}

// productToken returns "Bot" for "Bot/1.0".
func productToken(agent string) string {
	end := strings.IndexFunc(agent+" ", func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && c != '-' && c != '_'
	})
	return agent[:end]
}

func (g *group) add(key, value string) {
	switch {
	case !g.open || value == "":
	case key == "crawl-delay":
		number := strings.Replace(strings.TrimRight(value, "secondSECOND "), ",", ".", 1)
		if seconds, err := strconv.ParseFloat(number, 64); err == nil && seconds > 0 {
			g.delay = max(g.delay, time.Duration(min(seconds, 1e9)*float64(time.Second)))
		}
	default:
		if value[0] != '/' && value[0] != '*' {
			value = "/" + value
		}
		g.rules = append(g.rules, rule{normalize(value, true), key == "allow"})
	}
}

// Allows reports whether a path with its query may be fetched. If not, it also
// returns the pattern that forbids it.
func (r Rules) Allows(target string) (ok bool, pattern string) {
	if len(r.rules) == 0 || target == "/robots.txt" {
		return true, ""
	}
	target = normalize(target, false)
	for _, rule := range r.rules {
		if matches(rule.pattern, target) {
			return rule.allow, rule.pattern
		}
	}
	return true, ""
}

// matches reports whether target starts with pattern, in which * is any text
// and a last $ is the end. Taking each piece at its first place is never wrong,
// so there is no backtracking.
func matches(pattern, target string) bool {
	pattern, anchored := strings.CutSuffix(pattern, "$")
	piece, pattern, more := strings.Cut(pattern, "*")
	target, ok := strings.CutPrefix(target, piece)
	for ok && more {
		piece, pattern, more = strings.Cut(pattern, "*")
		if !more && anchored {
			return strings.HasSuffix(target, piece)
		}
		_, target, ok = strings.Cut(target, piece)
	}
	return ok && (!anchored || target == "")
}

// normalize spells a pattern or a target for comparison (section 2.2.2):
// unreserved characters plain, other escapes in upper case, and escapes for
// what is not ASCII and for a * or $ that stands for itself.
func normalize(s string, isPattern bool) string {
	const hex = "0123456789ABCDEF"
	b := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		c := s[i]
		special := isPattern && (c == '*' || c == '$' && i == len(s)-1)
		escape := c <= ' ' || c >= 0x7f || !special && strings.IndexByte("\"<>\\^`{|}%*$", c) >= 0
		if c == '%' && i+2 < len(s) {
			if n, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				c, i = byte(n), i+2
				escape = !unreserved(c)
			}
		}
		if escape {
			b = append(b, '%', hex[c>>4], hex[c&15])
		} else {
			b = append(b, c)
		}
	}
	return string(b)
}

func unreserved(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || strings.IndexByte("-._~", c) >= 0
}
