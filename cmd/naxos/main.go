// Command naxos drives coding agents until each story of a plan is a tested commit.
package main

import (
	"os"

	"naxos/internal/cli"
)

func main() { os.Exit(cli.Main()) }
