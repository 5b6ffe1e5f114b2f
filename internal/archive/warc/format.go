package warc

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// A file's first record gives the version of docs/formats/captures.md that it keeps to.
const (
	formatField   = "lodestone-captures: "
	formatVersion = 2
)

var formatLine = regexp.MustCompile(`\n` + formatField + `(\d+)\r`)

// knownFiles remembers some of the files whose format can be read.
type knownFiles struct {
	sync.Mutex
	names map[string]bool
}

func (k *knownFiles) has(name string) bool {
	k.Lock()
	defer k.Unlock()
	return k.names[name]
}

func (k *knownFiles) add(name string) {
	const most = 4096 // a bucket has a file for each batch
	k.Lock()
	defer k.Unlock()
	if k.names == nil || len(k.names) >= most {
		k.names = map[string]bool{}
	}
	k.names[name] = true
}

// checkFormat refuses a file of a newer format. Damage to its first record costs no other, and is left to Walk.
func (a *Files) checkFormat(name string) error {
	if a.known.has(name) {
		return nil
	}
	f, err := a.storage.Open(name, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	member, err := gzip.NewReader(f)
	if err != nil {
		return nil
	}
	member.Multistream(false)
	info, err := io.ReadAll(io.LimitReader(member, 64<<10))
	found := formatLine.FindSubmatch(info)
	if err != nil || found == nil {
		return nil
	}
	if version, _ := strconv.Atoi(string(found[1])); version > formatVersion {
		return fmt.Errorf("%s has format %d, and this program reads up to format %d: use a newer Lodestone", name, version, formatVersion)
	}
	a.known.add(name)
	return nil
}
