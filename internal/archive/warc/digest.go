package warc

import (
	"bytes"
	"crypto/md5"  //nolint:gosec // Other tools name payloads by it.
	"crypto/sha1" //nolint:gosec // The same.
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base32"
	"encoding/hex"
	"hash"
	"io"
	"strings"
)

var digestAlgorithms = map[string]func() hash.Hash{"md5": md5.New, "sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}

// HasPayload reports whether a record's payload is the one that a WARC-Payload-Digest
// names. It may read the body. Tools differ on whether chunking is part of what they
// hash, so the record's own word counts first.
func (r *Record) HasPayload(digest string) (bool, error) {
	if strings.EqualFold(r.PayloadDigest, digest) {
		return true, nil
	}
	name, value, _ := strings.Cut(digest, ":")
	newHash := digestAlgorithms[strings.ReplaceAll(strings.ToLower(name), "-", "")]
	if newHash == nil {
		return false, nil
	}
	h := newHash()
	if _, err := io.Copy(h, r.Body); err != nil {
		return false, err
	}
	sum := h.Sum(nil)
	inBase32, _ := base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(strings.ToUpper(strings.TrimRight(value, "="))) // or it is in hex
	return bytes.Equal(sum, inBase32) || strings.EqualFold(hex.EncodeToString(sum), value), nil
}

// IsPayloadEmpty reports whether a record's WARC-Payload-Digest is that of no bytes.
func (r *Record) IsPayloadEmpty() bool {
	empty, _ := (&Record{Body: strings.NewReader("")}).HasPayload(r.PayloadDigest) // reading a string does not fail
	return empty
}
