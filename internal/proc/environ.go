package proc

import (
	"os"
	"slices"
	"strings"
)

// Environ is naxos's environment without the given names, credentials for channels and forges,
// and variables that would tie a child to the user's repository, SSH agent or Claude Code session.
func Environ(drop ...string) []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return isCredential(name) || isPrivate(name) || slices.Contains(drop, name)
	})
}

// SecretValues returns the credentials for channels and forges that naxos's environment holds.
func SecretValues() []string {
	var values []string
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); value != "" && isCredential(name) {
			values = append(values, value)
		}
	}
	return values
}

func isCredential(name string) bool {
	switch name {
	case "NAX_WEBHOOK_SECRET", "NAXOS_WEB_TOKEN", "TEMPORAL_API_KEY", "NAX_TEMPORAL_API_KEY", "CI_JOB_TOKEN", "GITHUB_PAT", "GH_PAT":
		return true
	}
	return (strings.HasSuffix(name, "TOKEN") || strings.HasSuffix(name, "SECRET")) && hasAnyPrefix(name,
		"NAX_TELEGRAM_", "TELEGRAM_", "NAX_SLACK_", "SLACK_", "GH_", "GITHUB_", "GITLAB_", "GLAB_", "GL_", "GITEA_", "FORGEJO_", "BITBUCKET_")
}

// isPrivate names what children must not get, but logs may show.
func isPrivate(name string) bool {
	switch name {
	case "SSH_AUTH_SOCK", "CLAUDECODE",
		"GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE",
		"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_CONFIG",
		"GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_REPLACE_REF_BASE", "GIT_INTERNAL_SUPER_PREFIX":
		return true
	}
	return hasAnyPrefix(name, "NAX_TELEGRAM_", "NAX_SLACK_")
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}
