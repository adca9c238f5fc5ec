package secret

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"
)

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// tokens are those that cost most when they leak. gitleaks knows most of them too, but only at their present length
// and before a quote or a space, so it misses one in a URL.
var tokens = []struct {
	rule string
	// hints are cheap to look for; one is in every match.
	hints   []string
	pattern func() *regexp.Regexp
}{
	{"github-token", []string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"}, lazy(`gh[pousr]_([A-Za-z0-9]{30,})|github_pat_(\w{50,})`)},
	{"gitlab-token", []string{"glpat-"}, lazy(`glpat-([\w-]{20,})`)},
	{"aws-access-key", []string{"AKIA", "ASIA"}, lazy(`\b(?:AKIA|ASIA)([A-Z0-9]{16})\b`)},
	{"slack-token", []string{"xox", "xapp-"}, lazy(`(?:xox[abeprs]|xapp)-\d[\w-]*-([A-Za-z0-9]{20,})`)},
	{"telegram-bot-token", []string{":AA"}, lazy(`\d{6}:AA([\w-]{32,34})(?:[^\w-]|$)`)},
	{"anthropic-key", []string{"sk-ant-"}, lazy(`\bsk-ant-[a-z]+\d\d-([\w-]{32,})`)},
	{"openai-key", []string{"sk-"}, lazy(`\bsk-(?:(?:proj|svcacct|admin)-([\w-]{40,})|([A-Za-z0-9]{40,}))`)},
	{"google-api-key", []string{"AIza"}, lazy(`\bAIza([\w-]{35})(?:[^\w-]|$)`)},
	{"stripe-key", []string{"k_live_"}, lazy(`\b[sr]k_live_([A-Za-z0-9]{20,})`)},
	{"npm-token", []string{"npm_"}, lazy(`\bnpm_([A-Za-z0-9]{36})\b`)},
}

func knownToken(line string) (rule string) {
	for _, token := range tokens {
		if !containsAny(line, token.hints...) {
			continue
		}
		for _, match := range token.pattern().FindAllStringSubmatch(line, -1) {
			if value := captured(match); entropy(value) >= 2.7 && !isPlaceholder(value) {
				return token.rule
			}
		}
	}
	return ""
}

// captured returns the first group that matched, else the whole match.
func captured(match []string) string {
	if i := slices.IndexFunc(match[1:], func(group string) bool { return group != "" }); i >= 0 {
		return match[1+i]
	}
	return match[0]
}

var (
	keyHeader = lazy(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----`)
	keyBody   = lazy(`[A-Za-z0-9+/]{60,}`)
)

// headerLines is how many an encrypted key may have before its body.
const headerLines = 4

// hasPrivateKey needs a body as well as a header, which code that only handles keys has too.
func hasPrivateKey(line string, following []string) bool {
	if !strings.Contains(line, "PRIVATE KEY") || !keyHeader().MatchString(line) {
		return false
	}
	return keyBody().MatchString(line) || slices.ContainsFunc(following[:min(len(following), headerLines)], keyBody().MatchString)
}

var urlPassword = lazy("://([^\\s/:@\"'`]*):([^\\s/\"'`]+)@([\\w.-]+|\\[[\\w:]+\\])")

func hasURLPassword(line string) bool {
	if !strings.Contains(line, "://") || !strings.Contains(line, "@") {
		return false
	}
	return slices.ContainsFunc(urlPassword().FindAllStringSubmatch(line, -1), func(match []string) bool {
		user, password, host := match[1], match[2], strings.ToLower(match[3])
		if isLocal(host) || password == user || isPlaceholder(password) || isStockPassword(password) {
			return false
		}
		return !isMadeUp(host) || looksRandom(password, 12)
	})
}

// isLocal counts a name without a dot, such as a service in a Compose file.
func isLocal(host string) bool {
	if addr, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return addr.IsLoopback() || addr.IsUnspecified()
	}
	return !strings.Contains(host, ".") || inDomain(host, "localhost", "docker.internal")
}

func isMadeUp(host string) bool {
	return isPlaceholder(host) || inDomain(host, "test", "invalid")
}

func inDomain(host string, domains ...string) bool {
	return slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix("."+host, "."+domain) })
}

var (
	assignment = lazy(`(?i)([\w.-]*(?:key|secret|token|passw(?:or)?d|pwd|pass|credentials?|auth|authorization)(?:_base)?)["'\]]*` +
		`(?:(?:\s*:\s*|\s+)&?str(?:ing)?)?\s*(?::=|=>|[:=])\s*` + // with the type that a declaration may have
		"(?:[\"'`](?:Bearer |Basic )?([^\\s\"'`]+)[\"'`]|(?:Bearer |Basic )?([\\w+/=-]+)(?:[\\s,;&\"']|$))")
	// harmlessName is a key, token or pass that opens nothing.
	harmlessName = lazy(`(?i)pub(?:lic|lishable)?[_.-]?key|(?:cache|idempotency|primary|foreign|partition|sort|row|object|storage|site|host|socket|` +
		`hot|mon|gpg|routing)[_.-]?key|(?:page|next|csrf|xsrf|cursor|continuation|sync|public_?key)[_.-]?token|(?:by|com)pass`)
	// secretName is one under which even a hexadecimal value is more likely a key than a hash.
	secretName = lazy(`(?i)secret|token|pass|pwd|(?:api|access|private|auth|signing|encryption|master|app|license)[_.-]?key`)
	// identifier is a name in code with acronyms and numbers in it, which make it as choppy as a key.
	identifier = lazy(`^[a-z]{3,}(?:\d{0,3}(?:[A-Z]{1,5}\d{0,3})?[A-Z_][a-z]{2,})+\d*$`)
	hashOrID   = lazy(`(?i)^(?:sha\d+[-:=]|md5[:=]|h1:|\$2[aby]\$|\$argon2|\$scrypt|\$?pbkdf2|\$\d\$|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$)`)
)

// assignsSecret reports whether a line gives a random value to a name that suggests a credential.
func assignsSecret(line string) bool {
	if !containsAny(strings.ToLower(line), "key", "secret", "token", "pass", "pwd", "credential", "auth") {
		return false
	}
	return slices.ContainsFunc(assignment().FindAllStringSubmatch(line, -1), func(match []string) bool {
		name, value := match[1], match[2]+match[3]
		if quoted := match[2] != ""; !quoted && identifier().MatchString(value) {
			return false
		}
		if !looksRandom(value, 16) || isPlaceholder(value) || harmlessName().MatchString(name) || hashOrID().MatchString(value) {
			return false
		}
		if containsAny(strings.ToLower(name), "hash", "digest", "checksum") || strings.HasPrefix(value, "pk_") {
			return false
		}
		return !isHex(value) || secretName().MatchString(name)
	})
}
