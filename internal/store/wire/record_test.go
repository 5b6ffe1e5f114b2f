package wire

import (
	"fmt"
	"strings"
	"testing"
)

func TestEntriesOfANewerFormatAreRefused(t *testing.T) {
	entry := []byte{conditionalVersion + 1, '{', '}'}
	_, recordErr := DecodeRecord(entry)
	_, partErr := DecodePart(entry)
	for _, err := range []error{recordErr, partErr} {
		if !strings.Contains(fmt.Sprint(err), "use a newer Lodestone") {
			t.Errorf("got %v", err)
		}
	}
}
