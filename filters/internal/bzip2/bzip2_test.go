package bzip2

import (
	"bytes"
	standard "compress/bzip2"
	"errors"
	"io"
	"math/rand/v2"
	"os/exec"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/lodestone/lodestone/internal/testing/testenv"
)

func pack(t testing.TB, plain []byte) []byte {
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "bzip2"), "-1")
	cmd.Stdin = bytes.NewReader(plain)
	packed, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return packed
}

func unpack(source io.Reader) ([]byte, error) {
	r := NewReader(source)
	defer r.Close()
	return io.ReadAll(io.LimitReader(r, 64<<20))
}

// sample has runs of all lengths, and bytes from common to rare.
func sample(n int) (plain []byte) {
	random := rand.New(rand.NewPCG(1, uint64(n)))
	for len(plain) < n {
		run := 1
		if random.IntN(50) == 0 {
			run = random.IntN(1 << random.IntN(11))
		}
		plain = append(plain, bytes.Repeat([]byte{byte(random.ExpFloat64() * 12)}, run)...)
	}
	return plain[:n]
}

func TestJoinedStreamsOfManyBlocks(t *testing.T) {
	var packed, want []byte
	for _, plain := range [][]byte{sample(3_000_000), nil, sample(1), []byte("aaaa"), bytes.Repeat([]byte("ab"), 200_000), make([]byte, 6_000_000)} {
		packed, want = append(packed, pack(t, plain)...), append(want, plain...)
	}
	for _, source := range []io.Reader{bytes.NewReader(packed), iotest.DataErrReader(iotest.OneByteReader(bytes.NewReader(packed)))} {
		if got, err := unpack(source); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%d bytes of %d, %v", len(got), len(want), err)
		}
	}
}

// A block lists the bytes that it has as bits, so the right choice of bytes puts a marker inside it.
func TestFalseMarker(t *testing.T) {
	for _, marker := range []uint64{blockMarker, endMarker} {
		var alphabet []byte
		for bit := range markerBits {
			if marker>>(markerBits-1-bit)&1 == 1 {
				alphabet = append(alphabet, byte(bit))
			}
		}
		want := bytes.Repeat(alphabet, 20_000)
		packed := pack(t, want)
		if at, _, _ := findMarker(packed, 0, 100); at > 300 {
			t.Fatalf("the first marker is at bit %d", at)
		}
		if got, err := unpack(bytes.NewReader(packed)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%d bytes of %d, %v", len(got), len(want), err)
		}
	}
}

func TestDamageIsNoticed(t *testing.T) {
	plain := sample(400)
	one := pack(t, plain)
	packed := slices.Concat(one, one)
	for i := range packed {
		if _, err := unpack(bytes.NewReader(packed[:i])); i != len(one) && !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("cut at %d: %v", i, err)
		}
		damaged := slices.Clone(packed)
		damaged[i] ^= 1 << (i % 8)
		if got, err := unpack(bytes.NewReader(damaged)); err == nil && !bytes.Equal(got, slices.Concat(plain, plain)) {
			t.Errorf("damage at %d gave other bytes, and no error", i)
		}
	}
}

// FuzzReader holds the decoder to the standard library's, where both accept an input.
func FuzzReader(f *testing.F) {
	f.Add(pack(f, sample(300)))
	f.Fuzz(func(t *testing.T, packed []byte) {
		got, err := unpack(bytes.NewReader(packed))
		want, wantErr := io.ReadAll(io.LimitReader(standard.NewReader(bytes.NewReader(packed)), 64<<20))
		if err == nil && wantErr == nil && !bytes.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func BenchmarkAgainstTheStandardLibrary(b *testing.B) {
	packed := pack(b, sample(4<<20))
	for name, open := range map[string]func(io.Reader) io.Reader{"ours": func(r io.Reader) io.Reader { return NewReader(r) }, "standard": standard.NewReader} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(4 << 20)
			for b.Loop() {
				if _, err := io.Copy(io.Discard, open(bytes.NewReader(packed))); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
