// Package planner turns a spec into a plan that can run: it calls the planner, carries its questions to a person,
// and has its mistakes repaired. Reading the spec and writing the plan are left to callers.
package planner

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"naxos/internal/ask"
	"naxos/internal/config"
	"naxos/internal/engine"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/prompt"
	"naxos/internal/store"
)

// The bounds on the planner's calls: each round of questions and each repair costs one.
const (
	mostRounds  = 2
	mostRepairs = 3
)

// draft is the planning of one spec so far. Going through its replies again costs nothing, and leads to the very
// point at which an earlier try stopped.
type draft struct {
	// ID sets its questions apart from those of other drafts, and Spec is a digest.
	ID      string   `json:"id"`
	Spec    string   `json:"spec"`
	Replies []string `json:"replies"`
}

func draftOf(feature string) store.Fact[draft] {
	return store.Fact[draft]{Scope: "draft", Key: feature}
}

type planning struct {
	*engine.Engine
	draft  draft
	mayAsk bool
}

// Make plans a spec and hands the plan to save. Until that has succeeded, a later Make of the same spec pays for no
// finished call again. An open question ends it with an *engine.Stop.
func Make(ctx context.Context, e *engine.Engine, spec string, mayAsk bool, save func(*plan.Plan) error) (err error) {
	p := &planning{Engine: e, mayAsk: mayAsk && e.Config.Settings.Interaction.Triggers[policy.StoryAmbiguity].Enabled}
	if p.draft, _, err = draftOf(e.Feature).Get(e.Store); err != nil {
		return err
	}
	if digest := fmt.Sprintf("%x", sha256.Sum256([]byte(spec))); p.draft.Spec != digest {
		if err := p.discard("the spec has changed"); err != nil {
			return err
		}
		p.draft = draft{ID: ask.NewID(), Spec: digest}
	}
	made, problems, err := p.converse(ctx, spec)
	if err != nil {
		return err
	} else if made == nil {
		return errors.Join(fmt.Errorf("the planner gave no usable plan, even after %d repairs:\n- %s\nMake the spec clearer or raise plan.model, and try again",
			mostRepairs, plain.Clip(strings.Join(problems, "\n- "), 4<<10)), p.discard("planning failed"))
	}
	if err := save(made); err != nil {
		return err
	}
	return p.discard("the plan is written")
}

// converse gives the last plan that can run, or else what was wrong with the last reply.
func (p *planning) converse(ctx context.Context, spec string) (best *plan.Plan, problems []string, err error) {
	in := prompt.Input{Role: policy.Planner, Spec: spec}
	for turn, rounds := 0, 0; turn-rounds <= mostRepairs; turn++ {
		inTime := rounds == turn && rounds < mostRounds
		in.MayAsk = p.mayAsk && inTime
		reply, err := p.reply(ctx, turn, in)
		if err != nil {
			return nil, nil, err
		}
		if questions := questionsIn(reply); len(questions) > 0 && inTime {
			notes, err := p.clarify(ctx, turn, questions)
			if err != nil {
				return nil, nil, err
			}
			in.Notes, rounds = append(in.Notes, notes...), rounds+1
			continue
		}
		made, found := read(reply, p.Config.Settings.Precheck.StorySizeGate)
		if made != nil {
			best, made.Warnings = made, append(made.Warnings, found...)
		}
		if in.Previous, in.Problems = reply, found; len(found) == 0 {
			break
		}
		p.Notice(store.Warn, "", "the plan is not right yet: %s", plain.Line(plain.List(found, 3), 500))
	}
	return best, in.Problems, nil
}

// reply gives the planner's JSON for a turn, which is empty if it gave none.
func (p *planning) reply(ctx context.Context, turn int, in prompt.Input) (string, error) {
	if turn < len(p.draft.Replies) {
		return p.draft.Replies[turn], nil
	}
	// What has landed is part of the code to plan for.
	at, err := p.At("refs/heads/" + p.Branch)
	if head, headErr := p.At("HEAD"); err != nil || !p.follows(at, head) {
		if at, err = head, headErr; err != nil {
			return "", err
		}
	}
	answer, err := p.Consult(ctx, engine.Consultation{Input: in, Tier: p.Config.Settings.Plan.Model, At: at})
	if err != nil && !errors.Is(err, engine.ErrNoAnswer) {
		return "", err
	}
	p.draft.Replies = append(p.draft.Replies, string(answer))
	return string(answer), draftOf(p.Feature).Set(p.Store, p.draft)
}

// follows reports whether the branch has something that the checkout's commit lacks.
func (p *planning) follows(branch, head policy.Work) bool {
	merged, err := p.Repo.Contains(head.Commit, branch.Commit)
	return err == nil && !merged
}

func questionsIn(reply string) []string {
	const most = 5
	var r struct{ Questions []string }
	_ = json.Unmarshal([]byte(reply), &r) // read says what is wrong with it
	r.Questions = slices.DeleteFunc(r.Questions, func(q string) bool { return strings.TrimSpace(q) == "" })
	return r.Questions[:min(len(r.Questions), most)]
}

// read gives the plan in a reply if it can run, and all that should be repaired. That may be only the size of its stories.
func read(reply string, gate config.SizeGate) (*plan.Plan, []string) {
	parsed, err := plan.Parse([]byte(reply))
	if err != nil || len(parsed.Stories) == 0 {
		return nil, []string{`the answer held no stories in the shape that was asked for; end with {"userStories": [...]}`}
	}
	var faults, oversized []string
	for i := range parsed.Stories {
		s := &parsed.Stories[i]
		// Only a run can say that a story is done, and only the settings know their own tiers.
		if s.Status, s.Parent = plan.Pending, ""; !slices.Contains([]plan.Tier{plan.Fast, plan.Balanced, plan.Powerful}, s.Routing.Tier) {
			s.Routing.Tier = ""
		}
		if len(s.Criteria) == 0 {
			faults = append(faults, s.ID+" has no acceptanceCriteria; give it some that a test can check")
		}
		if reason := plan.Oversized(*s, gate.MaxAcCount, gate.MaxDescriptionLength, gate.MaxBulletPoints); gate.Enabled && reason != "" {
			oversized = append(oversized, fmt.Sprintf("%s is too large, with %s; split it", s.ID, reason))
		}
	}
	_, err = plan.Dir("").Graph(parsed)
	problems, _ := errors.AsType[plan.Problems](err)
	if faults = append(faults, problems...); len(faults) > 0 {
		return nil, append(faults, oversized...)
	}
	return &plan.Plan{Stories: parsed.Stories}, oversized
}
