package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"
)

// vendorRule is one of gitleaks's rules for a service's keys. Its own detector would compile all of them at first use,
// which takes longer than a whole story; here each is compiled once a line has one of its keywords.
type vendorRule struct {
	id       string
	keywords []string
	entropy  float64
	group    int
	pattern  func() *regexp.Regexp
	// allowed are values that the vendor's documentation uses.
	allowed []func() *regexp.Regexp
}

var vendorRules = sync.OnceValue(func() []vendorRule {
	var file gitleaks.ViperConfig
	if err := toml.Unmarshal([]byte(gitleaks.DefaultConfig), &file); err != nil {
		panic("the rules built into gitleaks do not parse: " + err.Error())
	}
	var rules []vendorRule
	for _, r := range file.Rules {
		// These need a whole file, report what is public, or fire on ordinary tests and documentation.
		if r.Path != "" || containsAny(r.ID, "generic-", "curl-", "jwt", "-id", "-pub") {
			continue
		}
		// The optional prefix only widens the match, at a great price.
		pattern := strings.Replace(r.Regex, `[\w.-]{0,50}?`, "", 1)
		rule := vendorRule{id: r.ID, keywords: r.Keywords, entropy: r.Entropy, group: r.SecretGroup, pattern: lazy(pattern)}
		for _, list := range r.Allowlists {
			for _, allowed := range list.Regexes {
				rule.allowed = append(rule.allowed, lazy(allowed))
			}
		}
		rules = append(rules, rule)
	}
	return rules
})

func vendorKey(line string) (rule string) {
	lower := strings.ToLower(line)
	for _, r := range vendorRules() {
		if containsAny(lower, r.keywords...) && slices.ContainsFunc(r.pattern().FindAllStringSubmatch(line, -1), r.accepts) {
			return r.id
		}
	}
	return ""
}

func (r vendorRule) accepts(match []string) bool {
	value := captured(match)
	if r.group > 0 {
		value = match[r.group]
	}
	if slices.ContainsFunc(r.allowed, func(allowed func() *regexp.Regexp) bool { return allowed().MatchString(value) }) {
		return false
	}
	// Near a vendor's name, a hash or a UUID is as likely a release or a project.
	if (isHex(value) || hashOrID().MatchString(value)) && !secretName().MatchString(match[0]) {
		return false
	}
	// A vendor's prefix or host makes the value wordy, so it is enough that one part of it is random.
	return entropy(value) > r.entropy && !isPlaceholder(value) && hasRandomPart(value)
}
