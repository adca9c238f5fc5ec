package policy

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

func blocker(category, message, detail string) Finding {
	return Finding{Severity: Blocker, Category: category, Message: message, Detail: detail}
}

func blockers(v *Verdict) []Finding {
	if v == nil {
		return nil
	}
	return filter(v.Findings, func(f Finding) bool { return f.Severity == Blocker })
}

// String gives the finding without its evidence.
func (f Finding) String() string {
	switch {
	case f.File == "" || strings.Contains(f.Message, f.File):
		return f.Message
	case f.Line > 0:
		return fmt.Sprintf("%s:%d: %s", f.File, f.Line, f.Message)
	}
	return f.File + ": " + f.Message
}

// Summary gives the findings in a line.
func Summary(findings []Finding) string { return strings.Join(summaries(findings), " ") }

func summaries(findings []Finding) []string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, f.String())
	}
	return lines
}

func details(findings []Finding) []string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, strings.TrimSpace(f.String()+"\n"+f.Detail))
	}
	return lines
}

func messages(concerns []Concern) []string {
	var lines []string
	for _, c := range concerns {
		lines = append(lines, c.Message)
	}
	return lines
}

func unmetReason(unmet []Unmet) string {
	var ids []string
	for _, u := range unmet {
		if u.Criterion == "" {
			return "the finished feature fails its checks: " + u.Message
		}
		ids = append(ids, u.Criterion)
	}
	return "not met: " + strings.Join(ids, ", ")
}

// noise is what differs between two runs of the same failure: durations, clock times and addresses.
var noise = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\d+(\.\d+)? ?(ns|µs|ms|s)\b|\d\d:\d\d:\d\d(\.\d+)?|0x[0-9a-f]+`)
})

// digest tells whether two attempts failed in the same way.
func digest(findings []Finding) string {
	sum := sha256.Sum256([]byte(noise().ReplaceAllString(strings.Join(details(findings), "\n"), "")))
	return string(sum[:])
}
