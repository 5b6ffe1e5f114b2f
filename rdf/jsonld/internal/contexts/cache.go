package contexts

import (
	"bytes"
	"sync"
)

// cacheBytes bounds the text of the contexts that are cached, once for each parsed or processed form.
const cacheBytes = 16 << 20

// shared holds the remote contexts of all documents. An entry is used only when
// the document's own loader gives the bytes that it was made from, so no reader
// sees what another's loader fetched.
var shared cache

type cache struct {
	mu        sync.RWMutex
	documents map[string]*Document
	contexts  map[processedKey]processed
	size      int
}

type processedKey struct {
	active           *Context
	document         *Document
	strict, override bool
}

type processed struct {
	context      *Context
	dependencies []dependency
}

func (c *cache) document(source string, body []byte) (*Document, error) {
	c.mu.RLock()
	d := c.documents[source]
	c.mu.RUnlock()
	if d != nil && bytes.Equal(d.body, body) {
		return d, nil
	}
	d, err := parseDocument(source, bytes.Clone(body))
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.makeRoom(len(body))
	c.documents[source] = d
	return d, nil
}

func (c *cache) processed(key processedKey) (processed, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	hit, ok := c.contexts[key]
	return hit, ok
}

func (c *cache) store(key processedKey, value processed) {
	size := len(key.document.body)
	for _, used := range value.dependencies {
		size += len(used.document.body)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.makeRoom(size)
	c.contexts[key] = value
}

// makeRoom empties a full cache. Entries refer to each other, so dropping single
// ones would free little, and those in use come back in milliseconds.
func (c *cache) makeRoom(size int) {
	const overhead = 512
	c.size += size + overhead
	if c.size > cacheBytes || c.documents == nil {
		c.documents, c.contexts, c.size = map[string]*Document{}, map[processedKey]processed{}, size
	}
}
