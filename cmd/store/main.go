// Store keeps one replica of one shard of a Lodestone cluster.
package main

import (
	"os"

	"github.com/lodestone/lodestone/internal/cli"
)

func main() { os.Exit(cli.Store(os.Args[1:])) }
