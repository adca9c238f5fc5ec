package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"naxos/internal/plain"
)

var (
	denial = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)permission denied|operation not permitted|EACCES|EPERM|AccessDenied`)
	})
	absolutePath = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("['\"`‘](/[^'\"`’]+)['\"`’]|(?:^|[\\s(=])(/[^\\s:,;'\"`()]+)")
	})
)

// Explain returns a sentence about a write that output shows the sandbox to have denied, or "" if it shows none.
func (s Sandbox) Explain(output string) string {
	const (
		mostDenials = 20
		reach       = 1 << 10 // of a path from the words about it
	)
	denials := denial().FindAllStringIndex(output, mostDenials)
	if denials == nil {
		return ""
	}
	rules := s.rules()
	for _, at := range denials {
		before, after := output[max(at[0]-reach, 0):at[0]], output[at[0]:min(at[0]+reach, len(output))]
		after, _, _ = strings.Cut(after, "\n")
		// Cargo names the path a few lines above its cause.
		before = strings.ReplaceAll(before, "\n\nCaused by:\n", " ")
		line := plain.Text(before[strings.LastIndexByte(before, '\n')+1:] + after)
		matches := absolutePath().FindAllStringSubmatch(line, -1)
		if matches == nil {
			continue
		}
		// Earlier paths on the line name the program, the script or the source of a copy.
		last := matches[len(matches)-1]
		if sentence := rules.explain(filepath.Clean(last[1] + last[2])); sentence != "" {
			return sentence
		}
	}
	return ""
}

func (rs rules) explain(path string) string {
	target := locations{}.locate(path, 0).path
	existing := nearestExisting(target)
	// No setting opens a hidden path, nor one that the user could not write to either. What starts nowhere is a URL's path.
	if rs.at(target) == hidden || unix.Access(existing, unix.W_OK) != nil || existing == "/" {
		return ""
	}
	if rs.at(target) == writable {
		if existing == target || rs.canCreateIn(existing) {
			return ""
		}
		return fmt.Sprintf("The sandbox denied a write to %s, whose folder also holds protected paths; "+
			"to allow it, use a folder that already exists and is in sandbox.writable, or $TMPDIR.", target)
	}
	return fmt.Sprintf("The sandbox denied a write to %s; to allow it, add that path or its folder to sandbox.writable.", target)
}

func nearestExisting(path string) string {
	for !exists(path) && path != "/" {
		path = filepath.Dir(path)
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
