// Command replay has naxos judge this repository's own history, as if an agent had made each change, and counts whose
// word the changes need. Run it in the repository's root. docs/proof.md gives the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"path"
	"regexp"
	"slices"
	"strings"
)

func main() {
	to := flag.String("to", "HEAD", "the last commit to replay")
	only := flag.String("only", "", "replay only the changes whose \"COMMIT PACKAGE\" matches this")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := replay(ctx, *to, *only)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func replay(ctx context.Context, to, only string) error {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	history, err := output(ctx, ".", os.Environ(), "git", "log", "--reverse", "--no-renames", "--name-only", "--format=%x00%h", to, "--")
	if err != nil {
		return err
	}
	root, err := os.MkdirTemp("", "naxos-replay-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(root) }()
	s, err := newStage(ctx, root)
	if err != nil {
		return err
	}

	counts := map[outcome]int{}
	for _, c := range split(history) {
		if !wanted.MatchString(c.commit + " " + c.dir) {
			continue
		}
		result, why, err := s.play(ctx, c)
		if err != nil {
			return fmt.Errorf("%s %s: %w", c.commit, c.dir, err)
		}
		counts[result]++
		fmt.Printf("%s %-26s %-12s %s\n", c.commit, c.dir, result, why)
	}
	fmt.Println()
	for _, result := range []outcome{testsAlone, reviewer, person, refused, leftOut} {
		fmt.Printf("%-12s %d\n", result, counts[result])
	}
	return nil
}

// change is what one commit did to one package.
type change struct {
	commit, dir string
	files       []string
}

// split cuts each commit by package, and keeps the parts that change both code and tests, as a story does.
func split(history string) (changes []change) {
	for entry := range strings.SplitSeq(history, "\x00") {
		commit, list, _ := strings.Cut(entry, "\n")
		files := strings.Fields(list)
		code, tests := map[string]bool{}, map[string]bool{}
		for _, file := range files {
			if strings.HasSuffix(file, "_test.go") {
				tests[path.Dir(file)] = true
			} else if path.Ext(file) == ".go" {
				code[path.Dir(file)] = true
			}
		}
		for _, dir := range slices.Sorted(maps.Keys(code)) {
			// Templates and test data go with the package above them.
			own := slices.DeleteFunc(slices.Clone(files), func(file string) bool {
				return !strings.HasPrefix(file, dir+"/") || path.Ext(file) == ".go" && path.Dir(file) != dir
			})
			if tests[dir] {
				changes = append(changes, change{commit, dir, own})
			}
		}
	}
	return changes
}
