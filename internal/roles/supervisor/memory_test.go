//go:build unix

package supervisor

import (
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/lodestone/lodestone/internal/testing/testenv"
)

func TestResidentBytes(t *testing.T) {
	testenv.Program(t, "ps")
	const size = 64 << 20
	ballast := slices.Repeat([]byte{1}, size)
	for name, measure := range map[string]func(int) (int64, error){"the usual way": residentBytes, "ps": residentBytesByPS} {
		if got, err := measure(os.Getpid()); err != nil || got < size || got > 10*size {
			t.Errorf("%s: %d bytes, %v", name, got, err)
		}
	}
	runtime.KeepAlive(ballast)
}
