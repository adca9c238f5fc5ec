package policy

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"naxos/internal/plan"
)

// settleConcerns gives the step that green work needs before it may land, and nil if it needs none.
func (s *State) settleConcerns(r Rules) Step {
	j := s.Judgement
	secrets := filter(j.Concerns, func(c Concern) bool { return c.Kind == Secret })
	concerns := filter(j.Concerns, func(c Concern) bool { return c.Kind != Secret })

	// What no reviewer may excuse goes back before one is paid, and so does a missing test.
	if step := s.backOnce(r, filter(concerns, func(c Concern) bool { return !c.Adaptable && !c.Quotable })); step != nil {
		return step
	}

	var verdict *Verdict
	var doubts []string
	if s.needsReview(r) {
		var due bool
		if verdict, due = s.currentVerdict(); due {
			return r.review()
		}
		if verdict == nil {
			doubts = append(doubts, fmt.Sprintf("The %s gave no readable verdict, twice.", r.review().Role))
		}
	}
	found := blockers(verdict)
	risks := filter(found, func(f Finding) bool { return strings.EqualFold(f.Category, string(insecure)) })
	if len(found) > len(risks) || len(risks) > 0 && !s.warned[insecure] && s.canGoBack(r) {
		refusal := &Refusal{To: s.repairer(r, found), Findings: found}
		if len(risks) > 0 {
			refusal.Warned = []ConcernKind{insecure}
		}
		return Note{Record{Refusal: refusal}}
	}

	open := filter(concerns, func(c Concern) bool { return excuse(c, verdict, r.Story) == "" })
	if step := s.backOnce(r, open); step != nil {
		return step
	}
	tree := string(s.Work.Tree)
	if reasons := append(details(risks), messages(secrets)...); len(reasons) > 0 && !s.approved(SecurityReview) {
		return s.ask(r, Ask{Trigger: SecurityReview, Subject: tree, Reasons: reasons})
	}
	if reasons := append(messages(open), doubts...); len(reasons) > 0 && !s.approved(HumanReview) {
		return s.ask(r, Ask{Trigger: HumanReview, Subject: tree, Reasons: reasons})
	}
	return nil
}

// backOnce gives the agent one chance to remove each kind of concern, while the ladder has room for it.
func (s *State) backOnce(r Rules, concerns []Concern) Step {
	if !slices.ContainsFunc(concerns, func(c Concern) bool { return !s.warned[c.Kind] }) || !s.canGoBack(r) {
		return nil
	}
	refusal := &Refusal{}
	for _, c := range concerns {
		refusal.Warned = append(refusal.Warned, c.Kind)
		refusal.Findings = append(refusal.Findings,
			Finding{Severity: Blocker, Category: string(c.Kind), Message: c.Message, File: c.File})
	}
	refusal.To = s.repairer(r, refusal.Findings)
	return Note{Record{Refusal: refusal}}
}

func (s *State) canGoBack(r Rules) bool {
	_, left := climb(r.Ladder, append(slices.Clip(s.tries), ""))
	return left
}

func (s *State) needsReview(r Rules) bool {
	j := s.Judgement
	if j.Stage != StageChange || s.changesNothing() {
		return false
	}
	return r.Review || r.threeSessions() ||
		slices.ContainsFunc(j.Concerns, func(c Concern) bool { return c.Request() != "" })
}

func (s *State) changesNothing() bool {
	return slices.ContainsFunc(s.Judgement.Concerns, func(c Concern) bool { return c.Kind == NoChange })
}

func (r Rules) review() CallAgent {
	if r.threeSessions() {
		return CallAgent{Role: Verifier, Tier: r.Tiers[Verifier]}
	}
	return CallAgent{Role: Reviewer, Tier: r.Tiers[Reviewer]}
}

// currentVerdict gives the verdict that stands for the work, and whether a reviewer is still to be asked for one.
func (s *State) currentVerdict() (verdict *Verdict, due bool) {
	if s.reviewed != s.Work.Tree {
		return nil, true
	}
	return s.verdict, s.verdict == nil && s.unreadable < verdictTries
}

// ReadVerdict reads a reviewer's answer. It gives nil for anything but a list of findings, each with a severity.
func ReadVerdict(answer []byte) *Verdict {
	var v Verdict
	if json.Unmarshal(answer, &v) != nil || v.Findings == nil {
		return nil
	}
	for i := range v.Findings {
		f := &v.Findings[i]
		if f.Severity = Severity(strings.ToLower(string(f.Severity))); f.Severity != Blocker && f.Severity != Advice {
			return nil
		}
	}
	return &v
}

// Request words what a reviewer is asked to vouch for, and is empty where no reviewer may.
func (c Concern) Request() string {
	var keys []string
	if c.Kind == Unproven {
		keys = append(keys, "untestable")
	}
	if c.Adaptable {
		keys = append(keys, "adaptedTests")
	}
	if c.Quotable {
		keys = append(keys, "requiredTestChanges")
	}
	if len(keys) == 0 {
		return ""
	}
	return fmt.Sprintf("%s (Only %s can excuse this.)", c.Message, strings.Join(keys, " or "))
}

// excuse gives the reviewer's reason for letting a concern through, and "" if it gave none that holds.
func excuse(c Concern, v *Verdict, story plan.Story) string {
	if v == nil {
		return ""
	}
	if c.Kind == Unproven && strings.TrimSpace(v.Untestable) != "" {
		return "no test can show it: " + v.Untestable
	}
	// A reviewer that works in the story's folder may name files from there.
	same := func(file string) bool { return path.Clean(file) == c.File || path.Join(story.Workdir, file) == c.File }
	if c.Quotable {
		for _, q := range v.RequiredTestChanges {
			if same(q.File) && quotes(story, q.Quote) {
				return fmt.Sprintf("%s had to change, for the story says %q", c.File, q.Quote)
			}
		}
	}
	if c.Adaptable && slices.ContainsFunc(v.AdaptedTests, same) {
		return c.File + " was adapted, with every assertion kept"
	}
	return ""
}

// quotes reports whether quote is a run of the story's own words, long enough to mean something.
func quotes(story plan.Story, quote string) bool {
	const fewestWords = 3
	want := words(quote)
	for _, text := range append([]string{story.Title, story.Description}, story.Criteria...) {
		have := words(text)
		if want != "" && (want == have || weight(want) >= fewestWords && strings.Contains(have, want)) {
			return true
		}
	}
	return false
}

// words leaves out what a model changes when it copies a sentence: case, spacing, quotation marks and emphasis.
func words(text string) string {
	fields := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.Is(unicode.Quotation_Mark, r) || r == '`' || r == '*'
	})
	return strings.TrimRight(strings.Join(fields, " "), ".,;:")
}

// weight counts words, allowing for scripts that put no spaces between them.
func weight(text string) int {
	unspaced := 0
	for _, r := range text {
		if unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
			unspaced++
		}
	}
	return len(strings.Fields(text)) + unspaced/2
}

func (s *State) basis(r Rules) Basis {
	j := s.Judgement
	b := Basis{Tests: j.Proof, ChangedTests: j.ChangedTests, Flaky: j.Flaky}
	verdict, _ := s.currentVerdict()
	for _, c := range j.Concerns {
		b.Unproven = b.Unproven || c.Kind == Unproven || c.Kind == NoChange
		if reason := excuse(c, verdict, r.Story); reason != "" && !slices.Contains(b.Vouched, reason) {
			b.Vouched = append(b.Vouched, reason)
		}
	}
	for _, t := range []Trigger{SecurityReview, HumanReview, ReviewGate, PreMerge} {
		if s.approved(t) {
			b.Approved = append(b.Approved, fmt.Sprintf("%s by %s", t, s.approvals[t].By))
		}
	}
	return b
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
