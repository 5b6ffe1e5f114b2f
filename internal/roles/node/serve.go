package node

import "github.com/lodestone/lodestone/internal/server/listen"

// Serve is listen.Serve.
var Serve = listen.Serve
