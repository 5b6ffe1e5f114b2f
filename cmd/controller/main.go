// Controller accepts the jobs of a Lodestone cluster, and steers it.
package main

import (
	"os"

	"github.com/lodestone/lodestone/internal/cli"
)

func main() { os.Exit(cli.Controller(os.Args[1:])) }
