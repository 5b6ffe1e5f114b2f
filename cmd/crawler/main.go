// Crawler supervises one machine's workers in a Lodestone cluster.
package main

import (
	"os"

	"github.com/lodestone/lodestone/internal/cli"
)

func main() { os.Exit(cli.Crawler(os.Args[1:])) }
