//go:build !linux && !darwin

package bench

import (
	"math"
	"time"
)

func diskOf(string) disk { return disk{free: math.MaxInt64} }

func cpuTime() time.Duration { return 0 }
