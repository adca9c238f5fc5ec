// Package secret tells whether a change adds a credential. It reads lines and nothing else:
// taking them from a diff, and asking a person about a leak, is left to callers.
package secret

import (
	"path/filepath"
	"slices"
	"strings"
)

// Leak is a credential in an added line. It never holds the value.
type Leak struct {
	// Rule names the kind of credential, such as "github-token".
	Rule string
	// Line is the place among the lines given to Find, from 1.
	Line int
}

// Find returns the credentials in the lines that a change adds to a file, at most one a line.
// No comment in the file can excuse one, since the agent that wrote the line could write that too.
func Find(path string, addedLines []string) []Leak {
	var leaks []Leak
	generated := isLockFile(filepath.Base(path))
	for i, line := range addedLines {
		if rule := judge(line, addedLines[i+1:], generated); rule != "" {
			leaks = append(leaks, Leak{Rule: rule, Line: i + 1})
		}
	}
	return leaks
}

const privateKey = "private-key"

// judge tries the surest rules first. The rest are loaded only for a line with something like a key in it.
func judge(line string, following []string, generated bool) (rule string) {
	if rule := knownToken(line); rule != "" {
		return rule
	}
	switch {
	case hasPrivateKey(line, following):
		return privateKey
	case hasURLPassword(line):
		return "password-in-url"
	case generated || !hasOpaqueWord(line):
		return ""
	}
	if rule := vendorKey(line); rule != "" {
		return rule
	}
	if assignsSecret(line) {
		return "assigned-secret"
	}
	return ""
}

func isLockFile(name string) bool {
	return slices.Contains([]string{".lock", ".lockfile", ".sum", ".resolved"}, filepath.Ext(name)) ||
		containsAny(name, "-lock.", ".lock.", "npm-shrinkwrap.json")
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
