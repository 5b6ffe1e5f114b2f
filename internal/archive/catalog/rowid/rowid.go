// Package rowid has the numbers that name rows of the catalog.
package rowid

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/lodestone/lodestone/internal/base/weburl"
)

// The kinds of number that name rows.
type (
	// A Job names a job.
	Job int64
	// A URL names one job's record of a URL.
	URL int64
	// A Host is a hash of a host's name.
	Host int64
	// A Source names a named source.
	Source int64
	// A Worker names one run of a worker.
	Worker int64
)

// HostOf returns the id of a host, named as weburl.Host names it.
func HostOf(name string) Host { return Host(Hash(name)) }

// Hash is the first 8 bytes of a SHA-256 digest, so that no site can pick a
// name that collides with another site's. It is never 0.
func Hash(s string) int64 {
	sum := sha256.Sum256([]byte(s))
	if n := int64(binary.BigEndian.Uint64(sum[:])); n != 0 {
		return n
	}
	return 1
}

// Key returns the pair that stands for a URL or a document in an index. The
// host comes first, so that the URLs of a host share pages.
func Key(name string) (Host, int64) { return HostOf(weburl.Host(name)), Hash(name) }
