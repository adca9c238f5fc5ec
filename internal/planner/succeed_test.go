package planner_test

import (
	"fmt"
	"strings"
	"testing"

	"naxos/internal/plan"
	"naxos/internal/planner"
)

// stories reads "ID=title<NEED!status", where the last two may be left out.
func stories(text string) *plan.Plan {
	p := &plan.Plan{}
	for word := range strings.FieldsSeq(text) {
		rest, status, _ := strings.Cut(word, "!")
		rest, need, _ := strings.Cut(rest, "<")
		id, title, _ := strings.Cut(rest, "=")
		p.Stories = append(p.Stories, plan.Story{ID: id, Title: title, Status: plan.Status(status), Dependencies: strings.Fields(need)})
	}
	return p
}

func TestOnlyTheSameStoryKeepsAnIDThatHasProgress(t *testing.T) {
	for name, c := range map[string]struct{ old, progress, next, want string }{
		"no progress":       {"A=x", "", "A=y B=z<A", "A=y B=z<A"},
		"the same story":    {"A=x!passed", "A", "A=x B=y<A", "A=x!passed B=y<A"},
		"another story":     {"A=x!passed", "A", "A=y B=z<a", "A-2=y B=z<A-2"},
		"a story moved":     {"A=x!passed", "A", "A=y B=x C=z<B", "A-2=y A=x!passed C=z<A"},
		"renamed before":    {"A-2=y!failed", "A A-2", "A=y", "A-2=y!failed"},
		"a number is taken": {"", "a A-2", "A=y A-3=z", "A-4=y A-3=z"},
		"twins in order":    {"A=x!passed B=x", "A", "A=x B=x C=x", "A=x!passed B=x C=x"},
		"its own status":    {"A=x!failed", "A", "A=x!passed", "A=x!passed"},
	} {
		next := stories(c.next)
		planner.Succeed(next, stories(c.old), strings.Fields(c.progress))
		if got, want := fmt.Sprint(next.Stories), fmt.Sprint(stories(c.want).Stories); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}
