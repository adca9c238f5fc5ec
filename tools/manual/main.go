// Command manual writes the man pages and the shell completions for a release into a folder.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"naxos/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual FOLDER")
	}
	man, completions := filepath.Join(os.Args[1], "man"), filepath.Join(os.Args[1], "completions")
	root := cli.Root()
	root.DisableAutoGenTag = true
	if err := errors.Join(
		os.MkdirAll(man, 0o755), os.MkdirAll(completions, 0o755),
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "naxos", Manual: "naxos"}, man),
		root.GenBashCompletionFileV2(filepath.Join(completions, "naxos.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "naxos.zsh")),
		root.GenFishCompletionFile(filepath.Join(completions, "naxos.fish"), true),
	); err != nil {
		log.Fatal(err)
	}
}
