package tree

import (
	"encoding/binary"
	"fmt"
	"os"

	"github.com/lodestone/lodestone/rdf"
)

// What an array means can depend on members that come after it, such as @context
// and @id, so a long one waits in a temporary file until its object has ended.
const (
	spillWeight = 4 << 20   // an array goes to disk above this
	chunkWeight = 256 << 10 // and from then on in pieces of this size
)

type spillFile struct {
	file  *os.File
	named bool // the file could not be removed while open, so close must do it
	size  int64
	buf   []byte
}

type extent struct{ at, size int64 }

type spill struct {
	disk   *spillFile
	chunks []extent
}

func (d *spillFile) close() {
	if d.file == nil {
		return
	}
	d.file.Close()
	if d.named {
		os.Remove(d.file.Name())
	}
}

// spill moves the elements of v that are on the stack to disk.
func (p *Parser) spill(v *Value, first, held int) error {
	d := &p.disk
	if d.file == nil {
		file, err := os.CreateTemp(p.TempDir, "lodestone-json-")
		if err != nil {
			return fmt.Errorf("keeping a long JSON array on disk: %w", err)
		}
		d.file, d.named = file, os.Remove(file.Name()) != nil
	}
	if v.spill == nil {
		v.spill = &spill{disk: d}
	}
	d.buf = appendValues(d.buf[:0], p.stack[first:])
	if _, err := d.file.WriteAt(d.buf, d.size); err != nil {
		return fmt.Errorf("keeping a long JSON array on disk: %w", err)
	}
	v.spill.chunks = append(v.spill.chunks, extent{d.size, int64(len(d.buf))})
	d.size += int64(len(d.buf))
	clear(p.stack[first:])
	p.stack, p.held = p.stack[:first], held
	return nil
}

func appendValues(b []byte, values []Value) []byte {
	b = binary.AppendUvarint(b, uint64(len(values)))
	for i := range values {
		v := &values[i]
		var chunks []extent
		if v.spill != nil {
			chunks = v.spill.chunks
		}
		for _, n := range [...]int{int(v.Kind), v.At.Line, v.At.Column, len(v.Key), len(v.Text), len(chunks)} {
			b = binary.AppendUvarint(b, uint64(n))
		}
		b = append(append(b, v.Key...), v.Text...)
		for _, c := range chunks {
			b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(c.at)), uint64(c.size))
		}
		b = appendValues(b, v.Items)
	}
	return b
}

type decoder struct {
	disk  *spillFile
	bytes []byte
	text  string // the same, to cut strings from
	at    int
}

func (d *decoder) number() int {
	n, size := binary.Uvarint(d.bytes[d.at:])
	d.at += size
	return int(n)
}

func (d *decoder) values() []Value {
	values := make([]Value, d.number())
	for i := range values {
		v := &values[i]
		v.Kind, v.At = Kind(d.number()), rdf.Position{Line: d.number(), Column: d.number()}
		key, text, chunks := d.number(), d.number(), d.number()
		v.Key, v.Text = d.text[d.at:d.at+key], d.text[d.at+key:d.at+key+text]
		d.at += key + text
		if chunks > 0 {
			v.spill = &spill{disk: d.disk}
		}
		for range chunks {
			v.spill.chunks = append(v.spill.chunks, extent{int64(d.number()), int64(d.number())})
		}
		v.Items = d.values()
	}
	return values
}

// OnDisk reports whether v is an array whose elements are not in Items. Stream or Load reads them.
func (v *Value) OnDisk() bool { return v.spill != nil }

// Stream visits the elements of an array that is on disk.
func (v *Value) Stream(visit func(*Value) error) error {
	for _, chunk := range v.spill.chunks {
		b := make([]byte, chunk.size)
		if _, err := v.spill.disk.file.ReadAt(b, chunk.at); err != nil {
			return fmt.Errorf("reading a long JSON array back from disk: %w", err)
		}
		items := (&decoder{disk: v.spill.disk, bytes: b, text: string(b)}).values()
		for i := range items {
			if err := visit(&items[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// Load brings an array back into memory, and if deep, all those inside v too.
// It takes their size from budget, and fails if that is not enough.
func (v *Value) Load(deep bool, budget *int) error {
	if v.spill != nil {
		for _, chunk := range v.spill.chunks {
			*budget -= int(chunk.size)
		}
		if *budget < 0 {
			return v.Faultf("an array that must be read as a whole is larger than the tree size limit")
		}
		err := v.Stream(func(item *Value) error {
			v.Items = append(v.Items, *item)
			return nil
		})
		v.spill = nil
		if err != nil {
			return err
		}
	}
	for i := 0; deep && i < len(v.Items); i++ {
		if err := v.Items[i].Load(true, budget); err != nil {
			return err
		}
	}
	return nil
}
