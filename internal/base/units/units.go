// Package units reads and writes times, durations and sizes as people type them.
package units

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	days = regexp.MustCompile(`^([0-9]*\.?[0-9]+)([dw])`)
	// unitWord matches a unit that is spelled out, with the space around it.
	unitWord = regexp.MustCompile(`(?i)\s*(?:second|sec|minute|min|hour|hr|day|week)s?\b\s*`)
	// calendarSpan matches the spans that have no fixed length.
	calendarSpan = regexp.MustCompile(`^(\d{1,3}) *(month|year)s?$`)
	article      = regexp.MustCompile(`^(?:an?|one) `)
)

// ParseDuration reads a duration such as 250ms, 24h, 7d, 1d12h or "30 days".
func ParseDuration(text string) (time.Duration, error) {
	var hours float64
	rest := unitWord.ReplaceAllStringFunc(strings.TrimSpace(text), func(word string) string { return strings.ToLower(strings.TrimSpace(word)[:1]) })
	if m := days.FindStringSubmatch(rest); m != nil {
		n, _ := strconv.ParseFloat(m[1], 64)
		hours = n * 24
		if m[2] == "w" {
			hours *= 7
		}
		rest = rest[len(m[0]):]
		if rest == "" {
			rest = "0"
		}
	}
	d, err := time.ParseDuration(rest)
	if err != nil || d < 0 || hours+d.Hours() > 2e6 {
		return 0, fmt.Errorf("%q is not a duration such as 250ms, 24h or 7d", text)
	}
	return time.Duration(hours*float64(time.Hour)) + d, nil
}

// ParseTime reads RFC 3339, a time as the web pages write it, "now", or a span such as "7d ago" or "3 months ago".
// A plain date, "today" and "yesterday" mean the start of that day. A time without a zone is in UTC.
func ParseTime(text string, now time.Time) (time.Time, error) {
	t, _, err := parseTime(text, now)
	return t, err
}

// ParseUpperBound is ParseTime, except that a date means the end of that day, and a time of the web pages the end of its second.
func ParseUpperBound(text string, now time.Time) (time.Time, error) {
	t, length, err := parseTime(text, now)
	return t.Add(max(0, length-time.Microsecond)), err
}

const day = 24 * time.Hour

// parseTime returns the start of what a text names, and its length if that is more than an instant.
func parseTime(text string, now time.Time) (t time.Time, length time.Duration, err error) {
	trimmed := strings.TrimSpace(text)
	words := strings.ToLower(trimmed)
	switch today := now.UTC().Truncate(day); words {
	case "now":
		return now, 0, nil
	case "today":
		return today, day, nil
	case "yesterday":
		return today.AddDate(0, 0, -1), day, nil
	}
	if unit, ok := strings.CutPrefix(words, "last "); ok {
		words = "1 " + unit + " ago"
	}
	if span, ok := strings.CutSuffix(words, "ago"); ok {
		t, err := before(now, span)
		return t, 0, err
	}
	for layout, length := range map[string]time.Duration{Clock: time.Second, "2 Jan 2006": day, "2 January 2006": day, time.DateOnly: day} {
		if t, err := time.Parse(layout, trimmed); err == nil && !t.IsZero() {
			return t, length, nil
		}
	}
	stamp := []byte(strings.ToUpper(trimmed))
	if len(stamp) > len(time.DateOnly) && stamp[len(time.DateOnly)] == ' ' {
		stamp[len(time.DateOnly)] = 'T'
	}
	// In a URL, the plus sign of an offset arrives as a space.
	exact := strings.Replace(string(stamp), " ", "+", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04"} {
		if t, err := time.Parse(layout, exact); err == nil && !t.IsZero() {
			return t, 0, nil
		}
	}
	return time.Time{}, 0, fmt.Errorf("%q is not a time such as 2026-03-01, 2026-03-01T12:00:00Z, yesterday or \"7 days ago\"", text)
}

// Clock is the layout in which times are shown to people.
const Clock = "2 Jan 2006, 15:04:05"

// before returns the time that lies a span before another.
func before(now time.Time, span string) (time.Time, error) {
	span = article.ReplaceAllString(strings.TrimSpace(span), "1 ")
	m := calendarSpan.FindStringSubmatch(span)
	if m == nil {
		d, err := ParseDuration(span)
		return now.Add(-d), err
	}
	months, _ := strconv.Atoi(m[1]) // it has at most three digits
	if m[2] == "year" {
		months *= 12
	}
	t := now.UTC().AddDate(0, -months, 0)
	if t.Day() != now.UTC().Day() { // that month is shorter, so take its last day
		t = t.AddDate(0, 0, -t.Day())
	}
	return t, nil
}

var size = regexp.MustCompile(`^(?i)([0-9]*\.?[0-9]+) *(?:([kmgt])(i?))?b?$`)

// ParseBytes reads a size such as 500, 64KB or 1.5GiB.
func ParseBytes(text string) (int64, error) {
	if m := size.FindStringSubmatch(strings.TrimSpace(text)); m != nil {
		n, _ := strconv.ParseFloat(m[1], 64)
		base := 1000.0
		if m[3] != "" {
			base = 1024
		}
		if m[2] != "" {
			n *= math.Pow(base, float64(1+strings.Index("kmgt", strings.ToLower(m[2]))))
		}
		if n < 1<<62 {
			return int64(n), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size such as 500KB or 2GiB", text)
}

// Bytes writes a size in the binary unit that suits it.
func Bytes(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	power := min(int(math.Log2(float64(n)))/10, 5)
	return fmt.Sprintf("%.1f %ciB", float64(n)/math.Pow(1024, float64(power)), " KMGTP"[power])
}

// Number writes a count with commas between its thousands.
func Number(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Count writes a number and a noun, whose plural adds an s.
func Count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Elapsed writes a duration to about three digits.
func Elapsed(d time.Duration) string {
	switch {
	case d >= time.Minute:
		return d.Round(time.Second).String()
	case d >= time.Second:
		return d.Round(100 * time.Millisecond).String()
	default:
		return d.Round(time.Millisecond).String()
	}
}
