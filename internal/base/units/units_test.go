package units_test

import (
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/base/units"
)

func TestUpperBounds(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"2026-03-01":                "2026-03-01T23:59:59.999999Z",
		" 2026-03-01 08:30 ":        "2026-03-01T08:30:00Z",
		"2026-03-01T08:30:00+01:00": "2026-03-01T07:30:00Z",
		"2026-03-01T08:30:00 01:00": "2026-03-01T07:30:00Z",
		"2026-03-01t08:30:00.5z":    "2026-03-01T08:30:00.5Z",
		"7d ago":                    "2026-03-03T12:00:00Z",
		"1d12h ago":                 "2026-03-09T00:00:00Z",
		"now":                       "2026-03-10T12:00:00Z",
		"Yesterday":                 "2026-03-09T23:59:59.999999Z",
		"today":                     "2026-03-10T23:59:59.999999Z",
		"30 days ago":               "2026-02-08T12:00:00Z",
		"1 day 2 hours ago":         "2026-03-09T10:00:00Z",
		"an hour ago":               "2026-03-10T11:00:00Z",
		"90 mins ago":               "2026-03-10T10:30:00Z",
		"last week":                 "2026-03-03T12:00:00Z",
		"3 months ago":              "2025-12-10T12:00:00Z",
		"a year ago":                "2025-03-10T12:00:00Z",
		"1 Mar 2026, 08:30:00":      "2026-03-01T08:30:00.999999Z",
		"1 March 2026":              "2026-03-01T23:59:59.999999Z",
		"long ago":                  "",
		"01/03/2026":                "",
		"2026-02-30":                "",
		"-1h ago":                   "",
		"":                          "",
	} {
		got, err := units.ParseUpperBound(text, now)
		if (err != nil) != (want == "") || err == nil && got.UTC().Format(time.RFC3339Nano) != want {
			t.Errorf("%q: got %v, %v; want %q", text, got, err, want)
		}
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{"0": 0, "500": 500, "64kb": 64000, "1.5 GiB": 3 << 29, "2M": 2e6, "-1": -1, "ten": -1} {
		if got, err := units.ParseBytes(text); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
	if got := units.Bytes(3<<29) + " " + units.Count(-123456, "quad") + " " + units.Count(1, "quad"); got != "1.5 GiB -123,456 quads 1 quad" {
		t.Error(got)
	}
}
