package crawler

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A Duration is a length of time that JSON holds as text: "250ms", "24h", "7d".
type Duration time.Duration

const day = 24 * time.Hour

func (d Duration) String() string {
	if t := time.Duration(d); t >= 2*day && t%day == 0 {
		return strconv.FormatInt(int64(t/day), 10) + "d"
	}
	return time.Duration(d).String()
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads what time.ParseDuration reads, after a number of days if there is one.
func (d *Duration) UnmarshalText(text []byte) error {
	var days float64
	var err error
	rest := string(text)
	if number, after, found := strings.Cut(rest, "d"); found {
		days, err = strconv.ParseFloat(number, 64)
		rest = "0s" + after
	}
	t, restErr := time.ParseDuration(rest)
	if err != nil || restErr != nil || !(days >= 0 && days < 100_000) {
		return fmt.Errorf("%q is not a duration such as 250ms, 24h or 7d", text)
	}
	*d = Duration(t + time.Duration(days*float64(day)))
	return nil
}
