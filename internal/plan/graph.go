package plan

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"naxos/internal/plain"
)

// Graph is the order of a plan that can run.
type Graph struct {
	// Needs has an entry for every story: what must be done first, stories of other features included.
	Needs map[string][]string
	// Order has each story after those it needs, and otherwise by priority and file order.
	Order []string
	// Foreign holds the dependencies that are stories of other features.
	Foreign map[string]Foreign
}

// Foreign is a story in another feature's plan.
type Foreign struct {
	Feature string
	Done    bool
}

// Problems is the error for a plan that cannot run. Each entry names its story and the fix.
type Problems []string

func (p Problems) Error() string {
	if len(p) == 1 {
		return "prd.json: " + p[0]
	}
	return fmt.Sprintf("prd.json has %d problems:\n  %s", len(p), strings.Join(firstFew(p, 100), "\n  "))
}

const (
	complexities = "simple, medium, complex or expert"
	strategies   = "tdd-simple, test-after, three-session-tdd, three-session-tdd-lite or no-test"
	maxID        = 200
)

// Graph checks that a plan can run, and gives its order. The error is Problems, with all of them at once.
// The empty Dir stands for no project: it has no other features and no links to follow.
// Whether a modelTier exists depends on the settings, and is left to the caller.
func (d Dir) Graph(p *Plan) (*Graph, error) {
	if len(p.Stories) == 0 {
		return nil, Problems{`there are no stories; expected {"userStories": [{"id": …, "title": …, "acceptanceCriteria": […]}]}, ` +
			"which `naxos plan` writes from a spec and `naxos import` from a task list"}
	}
	problems := Problems(slices.Clone(p.malformed))
	ids := make(map[string]string, len(p.Stories))
	workdirs := map[string]bool{"": true}
	for _, s := range p.Stories {
		problems = append(problems, s.problems()...)
		switch other, taken := ids[strings.ToLower(s.ID)]; {
		case !taken:
			ids[strings.ToLower(s.ID)] = s.ID
		case other == s.ID:
			problems = append(problems, about(s.ID, "the id is repeated; give each story its own"))
		default:
			problems = append(problems, about(s.ID, "the id is repeated, as %s differs only in letter case; rename one", name(other)))
		}
		if !workdirs[s.Workdir] && inside(s.Workdir) && d.linksOut(s.Workdir) {
			problems = append(problems, about(s.ID, "workdir %s is a link that leads outside the repository; use a folder in it", quote(s.Workdir)))
		}
		workdirs[s.Workdir] = true
	}
	repeats := len(ids) < len(p.Stories)

	g := &Graph{Needs: p.Needs(), Foreign: map[string]Foreign{}}
	var others map[string]Foreign
	for _, s := range p.Stories {
		for _, id := range s.Dependencies {
			if _, own := g.Needs[id]; own {
				continue
			}
			if others == nil {
				others = d.allStories()
			}
			if story, ok := others[strings.ToLower(id)]; ok {
				g.Foreign[id] = story
			} else {
				problems = append(problems, about(s.ID, "it depends on %s, which is in no feature's plan; correct the id or remove it", quote(id)))
			}
		}
	}
	if !repeats { // which would show as cycles that are not there
		var cycles [][]string
		g.Order, cycles = p.sorted(g.Needs)
		for _, cycle := range cycles {
			round := append(firstFew(each(slices.Clone(cycle), name), 30), name(cycle[0]))
			problems = append(problems, "dependency cycle: "+strings.Join(round, " → ")+"; remove one of these dependencies")
		}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return g, nil
}

// problems gives what is wrong with a story taken alone.
func (s Story) problems() (problems []string) {
	add := func(format string, args ...any) { problems = append(problems, about(s.ID, format, args...)) }
	switch {
	case s.ID == "" || len(s.ID) > maxID:
		add("an id must be 1 to %d bytes long", maxID)
	case !printable(s.ID):
		add("the id %s holds a control character; remove it", quote(s.ID))
	}
	if !inside(s.Workdir) {
		add("workdir %s is outside the repository; give a folder relative to its root", quote(s.Workdir))
	}
	for i, files := range [][]string{s.ContextFiles, s.ExpectedFiles} {
		for _, file := range files {
			if absolute(file) || inside(s.Workdir) && !inside(path.Join(s.Workdir, file)) {
				add("%s has %s, which is outside the repository; give a relative path in it", []string{"contextFiles", "expectedFiles"}[i], quote(file))
			}
		}
	}
	if c := s.Routing.Complexity; c != complexityOf(string(c)) {
		add("routing.complexity %s is unknown; use %s", quote(string(c)), complexities)
	}
	if t := s.Routing.Strategy; t != strategyOf(string(t)) {
		add("routing.testStrategy %s is unknown; use %s", quote(string(t)), strategies)
	}
	if t := string(s.Routing.Tier); !printable(t) {
		add("routing.modelTier %s is not a name; use fast, balanced, powerful or a tier from the settings", quote(t))
	}
	return problems
}

func printable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool {
		return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
	})
}

// absolute knows Windows's drives and the shell's ~ too, since plans travel between machines.
func absolute(p string) bool {
	return path.IsAbs(p) || strings.HasPrefix(p+"/", "~/") || len(p) > 1 && strings.HasPrefix(p[1:]+"/", ":/")
}

// inside reports whether a path names the repository's root or a place in its tree.
func inside(p string) bool {
	return p == "" || filepath.IsLocal(p) && !absolute(p) && printable(p) &&
		!strings.Contains("/"+strings.ToLower(p)+"/", "/.git/")
}

// linksOut reports whether the part of workdir that exists leads out of the repository.
func (d Dir) linksOut(workdir string) bool {
	root, err := filepath.EvalSymlinks(filepath.Dir(string(d)))
	if d == "" || err != nil {
		return false
	}
	for ; workdir != "."; workdir = path.Dir(workdir) {
		if target, err := filepath.EvalSymlinks(filepath.Join(root, workdir)); err == nil {
			rel, err := filepath.Rel(root, target)
			return err != nil || !filepath.IsLocal(rel)
		}
	}
	return false
}

// allStories gives the stories of every readable plan in lower case, by "id" and by "feature/id".
// An id that several features use is done only when it is done in all of them.
func (d Dir) allStories() map[string]Foreign {
	all := map[string]Foreign{}
	if d == "" {
		return all
	}
	features, _ := d.Features()
	for _, feature := range features {
		p, err := Load(d.PlanPath(feature))
		if err != nil {
			continue // that feature's own run reports it
		}
		for id, done := range p.done() {
			story := Foreign{feature, done}
			all[strings.ToLower(feature+"/"+id)] = story
			if earlier, ok := all[strings.ToLower(id)]; !ok || earlier.Done && !done {
				all[strings.ToLower(id)] = story
			}
		}
	}
	return all
}

// done says for each story whether it has passed, or all its children have.
func (p *Plan) done() map[string]bool {
	f := p.families()
	done := make(map[string]bool, len(p.Stories))
	for _, s := range p.Stories {
		done[s.ID] = s.Status == Passed || len(f.children[s.ID]) > 0
	}
	for _, s := range p.Stories {
		if s.Status != Passed && len(f.children[s.ID]) == 0 {
			for _, ancestor := range f.ancestors(s.ID) {
				done[ancestor.ID] = false
			}
		}
	}
	return done
}

// Oversized says why a story should be split, or gives "". A limit of zero is no limit.
func Oversized(s Story, maxCriteria, maxDescription, maxBullets int) (reason string) {
	bullets := 0
	for line := range strings.Lines(s.Description) {
		mark, _, spaced := strings.Cut(strings.TrimSpace(line), " ")
		if bare := strings.TrimLeft(mark, "0123456789"); spaced &&
			(slices.Contains([]string{"-", "*", "+", "•"}, mark) || bare != mark && (bare == "." || bare == ")")) {
			bullets++
		}
	}
	var reasons []string
	over := func(n, limit int, one, many string) {
		if limit > 0 && n > limit {
			reasons = append(reasons, fmt.Sprintf("%s (the limit is %d)", plain.Count(n, one, many), limit))
		}
	}
	over(len(s.Criteria), maxCriteria, "criterion", "criteria")
	over(utf8.RuneCountInString(s.Description), maxDescription, "character of description", "characters of description")
	over(bullets, maxBullets, "bullet point", "bullet points")
	return strings.Join(reasons, ", ")
}
