// Package land puts proven work on a feature's branch, one commit for each story, and reads from the branch what
// has landed. Whether work is proven is left to proof and policy.
package land

import (
	"cmp"
	"fmt"
	"strings"

	"naxos/internal/git"
	"naxos/internal/oid"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/store"
)

// BranchName gives the branch that a feature's stories land on.
func BranchName(feature string, p *plan.Plan) string {
	return cmp.Or(p.BranchName, "naxos/"+plan.Slug(feature))
}

// WorkRefs is where the work of a feature's stories stays reachable, landed or not.
func WorkRefs(feature string) string { return "refs/naxos/" + plan.Slug(feature) + "/" }

// Find gives the tip of a branch: the local one, or else a remote's, as a fresh clone has it. It is "" for neither.
func Find(repo *git.Repo, branch string) (tip oid.ID, local bool, err error) {
	if tip, err = repo.Resolve("refs/heads/" + branch); err != nil || tip != "" {
		return tip, true, err
	}
	remotes, err := repo.Refs("refs/remotes/*/" + branch)
	for _, id := range remotes {
		tip = max(tip, id)
	}
	return cmp.Or(remotes["refs/remotes/origin/"+branch], tip), false, err
}

// The trailers by which a branch tells what has landed.
const (
	featureTrailer    = "Feature"
	storyTrailer      = "Story"
	acceptanceTrailer = "Acceptance"
)

// History is what a branch says about a feature.
type History struct {
	// Landed holds each story's commits, oldest first. A story has several only if its user had it done again.
	Landed map[string][]oid.ID
	// Origin is the commit before the first of them.
	Origin oid.ID
}

// ReadHistory reads the trailers of the commits after since, which may be empty, up to tip.
func ReadHistory(repo *git.Repo, feature string, since, tip oid.ID) (History, error) {
	history := History{Landed: map[string][]oid.ID{}}
	log, err := repo.Log(since, tip, featureTrailer+": "+feature)
	for _, c := range log {
		id := c.Trailers[storyTrailer]
		if c.Trailers[acceptanceTrailer] != "" {
			id = store.AcceptanceID
		}
		if c.Trailers[featureTrailer] == feature && id != "" {
			history.Landed[id] = append(history.Landed[id], c.Commit)
			history.Origin = cmp.Or(history.Origin, c.Parent)
		}
	}
	return history, err
}

func message(feature string, story plan.Story, unproven bool) string {
	if story.ID == store.AcceptanceID {
		return fmt.Sprintf("Add the acceptance tests of %s\n\n%s: %[1]s\n%[3]s: passed", feature, featureTrailer, acceptanceTrailer)
	}
	const subjectWidth, bodyLimit = 100, 2000
	paragraphs := []string{plain.Line(cmp.Or(story.Title, story.ID), subjectWidth)}
	// A line of dashes would end the message for the tools that read trailers.
	if body := strings.TrimSpace(plain.Clip(plain.Text(story.Description), bodyLimit)); body != "" {
		paragraphs = append(paragraphs, strings.ReplaceAll("\n"+body, "\n---", "\n ---")[1:])
	}
	if unproven {
		paragraphs = append(paragraphs, "No test shows this change.")
	}
	trailers := fmt.Sprintf("%s: %s\n%s: %s", featureTrailer, feature, storyTrailer, story.ID)
	return strings.Join(append(paragraphs, trailers), "\n\n")
}

// Holds reports whether a commit's change is in tip, though the commit itself may not be, as after a squash or a
// rebase. A change that conflicts with tip is taken to be in it, and edited since.
func Holds(repo *git.Repo, tip, base, commit oid.ID) (bool, error) {
	tree, err := repo.TreeOf(tip)
	if err != nil {
		return false, err
	}
	merged, err := repo.Pick(tree, base, commit)
	return merged.Tree == tree || len(merged.Conflicts) > 0, err
}
