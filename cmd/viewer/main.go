// Viewer serves the SPARQL, the API and the web pages of a Lodestone cluster.
package main

import (
	"os"

	"github.com/lodestone/lodestone/internal/cli"
)

func main() { os.Exit(cli.Viewer(os.Args[1:])) }
