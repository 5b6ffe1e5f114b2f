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

var days = regexp.MustCompile(`^([0-9]*\.?[0-9]+)([dw])`)

// ParseDuration reads a duration such as 250ms, 24h, 7d or 1d12h.
func ParseDuration(text string) (time.Duration, error) {
	var hours float64
	rest := strings.TrimSpace(text)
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

// ParseTime reads RFC 3339, a plain date as its start in UTC, "now", or "7d ago".
// A time without a zone is in UTC.
func ParseTime(text string, now time.Time) (time.Time, error) {
	t, _, err := parseTime(text, now)
	return t, err
}

// ParseUpperBound is ParseTime, except that a plain date means the end of that day.
func ParseUpperBound(text string, now time.Time) (time.Time, error) {
	t, isDate, err := parseTime(text, now)
	if isDate {
		t = t.Add(24*time.Hour - time.Microsecond)
	}
	return t, err
}

func parseTime(text string, now time.Time) (t time.Time, isDate bool, err error) {
	trimmed := strings.TrimSpace(text)
	if trimmed == "now" {
		return now, false, nil
	}
	if span, ok := strings.CutSuffix(trimmed, "ago"); ok {
		d, err := ParseDuration(span)
		return now.Add(-d), false, err
	}
	stamp := []byte(strings.ToUpper(trimmed))
	if len(stamp) > len(time.DateOnly) && stamp[len(time.DateOnly)] == ' ' {
		stamp[len(time.DateOnly)] = 'T'
	}
	// In a URL, the plus sign of an offset arrives as a space.
	exact := strings.Replace(string(stamp), " ", "+", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.Parse(layout, exact); err == nil && !t.IsZero() {
			return t, layout == time.DateOnly, nil
		}
	}
	return time.Time{}, false, fmt.Errorf("%q is not a time such as 2026-03-01, 2026-03-01T12:00:00Z or \"7d ago\"", text)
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
