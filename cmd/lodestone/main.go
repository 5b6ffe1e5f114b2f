// Lodestone crawls linked data into a versioned archive and answers SPARQL over
// it. This command is every role on one machine, and the client of a cluster.
package main

import (
	"os"

	"github.com/lodestone/lodestone/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
