package crawler

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"io"
	"iter"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/internal/base/spool"
)

// seedsAtOnce is how many seeds are in memory, or in a transaction, at a time.
const seedsAtOnce = 5000

// A seedList holds a job's seeds in normal form: on disk, but for eight bytes each.
type seedList struct {
	lines  *spool.Buffer
	hashes []uint64
}

// listSeeds takes those of a normal Spec and then more, whose passwords join its Headers.
func listSeeds(spec *Spec, more iter.Seq2[string, error]) (_ *seedList, err error) {
	l := &seedList{lines: spool.New("")}
	defer func() {
		if err != nil {
			l.lines.Release()
		}
	}()
	typed := slices.Clone(spec.Seeds)
	for seed, err := range more {
		typed = append(typed, seed)
		if err == nil && len(typed) >= seedsAtOnce {
			err = l.add(typed, spec)
			typed = typed[:0]
		}
		if err != nil {
			return nil, err
		}
	}
	return l, l.add(typed, spec)
}

func (l *seedList) add(typed []string, spec *Spec) error {
	urls, err := normalSeeds("seed", typed, spec.Headers)
	if err != nil {
		return invalidError{err}
	}
	var text []byte
	for _, url := range urls {
		text, l.hashes = append(append(text, url...), '\n'), append(l.hashes, xxh3.HashString(url))
	}
	_, err = l.lines.Write(text)
	return err
}

// fingerprint is the same for the same seeds, in any order.
func (l *seedList) fingerprint() string {
	slices.Sort(l.hashes)
	sum := sha256.New()
	for some := range slices.Chunk(slices.Compact(l.hashes), seedsAtOnce) {
		_ = binary.Write(sum, binary.LittleEndian, some) // a hash takes everything
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// each visits the seeds, a few thousand at a time.
func (l *seedList) each(visit func([]string) error) error {
	var urls []string
	for lines := bufio.NewReader(l.lines.Reader()); ; {
		line, err := lines.ReadString('\n')
		if err == io.EOF {
			return visit(urls)
		}
		if err != nil {
			return err
		}
		urls = append(urls, line[:len(line)-1])
		if len(urls) == seedsAtOnce {
			if err := visit(urls); err != nil {
				return err
			}
			urls = urls[:0]
		}
	}
}
