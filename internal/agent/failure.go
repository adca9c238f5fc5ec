package agent

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"naxos/internal/plain"
	"naxos/internal/policy"
)

const statusOverloaded = 529 // Anthropic's

func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?i)" + expression) })
}

var (
	httpStatus = pattern(`(?:status|code|error)\\?"?:? ?\(?([45]\d\d)\b`)
	overflowed = pattern(`prompt.is.too.long|context.?(window|length|overflow)|exceeds the maximum number of tokens`)
	loggedOut  = pattern(`not logged in|run /login|(sign|log) in again|unauthori[sz]ed|unauthenticated|authentication.(failed|required|error)|` +
		`(invalid|incorrect) (x-)?api.key|api key (not valid|is missing|is invalid)|set an auth method|missing environment variable|must specify the \w+_API_KEY|` +
		`ProviderAuthError|credit balance is too low|billing_error|insufficient_quota|quota exceeded\. check your plan`)
	limited      = pattern(`rate.?limit|usage.limit|hit your [\w -]{0,30}limit|too many requests|resource.exhausted|quota|overloaded|exhausted your capacity`)
	limitNotice  = pattern(`^(you.ve hit your [\w -]{0,30}limit|claude (ai )?usage limit reached)[^\n]{0,160}$`)
	databaseBusy = pattern(`database is locked|failed query:`)

	resetEpoch = pattern(`limit reached\|(\d{10})\b`)
	resetDelay = pattern(`(?:again in|retry in|resets? (?:in|after)) ((?:[\d.]+ ?[a-z]+,? ?(?:and )?)+)`)
	delayPart  = pattern(`([\d.]+) ?(ms|milli|[dhms])`)
	resetClock = pattern(`(?:resets?|again)(?: at| on)? (?:([a-z]{3})[a-z]* (\d\d?)(?:st|nd|rd|th)?,?(?: \d{4})?,?(?: at)? )?` +
		`(\d\d?)(?::(\d\d))? ?([ap]m)(?: \(([\w/+-]+)\))?`)
)

// Failure types an agent's error report. It must never be given the model's prose or a tool's output.
// status is the HTTP status, or zero where the report has none of its own.
func Failure(status int, report string) Ending {
	report = plain.Clip(report, MaxText)
	if match := httpStatus().FindStringSubmatch(report); match != nil && status == 0 {
		status, _ = strconv.Atoi(match[1])
	}
	ending := Ending{Outcome: policy.Crashed, Error: report}
	switch {
	// An empty account is like a missing login: waiting does not help, and a person must act.
	case status == http.StatusUnauthorized, status == http.StatusPaymentRequired, loggedOut().MatchString(report):
		ending.Outcome = policy.LoggedOut
	case status != http.StatusTooManyRequests && overflowed().MatchString(report):
		ending.Outcome = policy.Overflowed
	case status == http.StatusTooManyRequests, status == statusOverloaded,
		limited().MatchString(strings.ReplaceAll(strings.ToLower(report), "disk quota", "")):
		ending.Outcome, ending.RetryAt = policy.Limited, resetTime(report, time.Now())
	}
	return ending
}

// IsLimitNotice reports whether all that a program said is its one-line notice of a usage limit.
func IsLimitNotice(output string) bool { return limitNotice().MatchString(strings.TrimSpace(output)) }

// resetTime reads when a limit ends from the ways the programs put it, or gives the zero time.
func resetTime(report string, now time.Time) time.Time {
	if match := resetEpoch().FindStringSubmatch(report); match != nil {
		seconds, _ := strconv.ParseInt(match[1], 10, 64)
		return time.Unix(seconds, 0)
	}
	if match := resetDelay().FindStringSubmatch(report); match != nil {
		units := map[string]time.Duration{
			"ms": time.Millisecond, "milli": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
		}
		for _, part := range delayPart().FindAllStringSubmatch(strings.ToLower(match[1]), -1) {
			count, _ := strconv.ParseFloat(part[1], 64)
			now = now.Add(time.Duration(count * float64(units[part[2]])))
		}
		return now
	}
	if match := resetClock().FindStringSubmatch(report); match != nil {
		return nextTime(match[1], match[2], match[3]+":"+cmp.Or(match[4], "00")+strings.ToUpper(match[5]), match[6], now)
	}
	return time.Time{}
}

// nextTime gives the coming moment with this time of day, and this date if there is one.
func nextTime(month, day, clock, zone string, now time.Time) time.Time {
	// A limit that lingers just past its time must not be read as ending tomorrow.
	const lag = 15 * time.Minute
	if place, err := time.LoadLocation(zone); err == nil && zone != "" {
		now = now.In(place)
	}
	date, years, days := now.Format("Jan 2"), 0, 1
	if month != "" {
		date, years, days = month+" "+day, 1, 0
	}
	at, err := time.ParseInLocation("2006 Jan 2 3:04PM", now.Format("2006 ")+date+" "+clock, now.Location())
	switch {
	case err != nil:
		return time.Time{}
	case at.After(now):
		return at
	case now.Sub(at) < lag:
		return time.Time{}
	}
	return at.AddDate(years, 0, days)
}
