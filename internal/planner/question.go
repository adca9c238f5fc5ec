package planner

import (
	"context"
	"fmt"
	"strings"

	"naxos/internal/ask"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// keyPrefix begins the key of each of the planner's questions.
const keyPrefix = "(planner)/"

// clarify gives a note for each question, with its answer. All are put at once, so that one sitting answers them.
func (p *planning) clarify(ctx context.Context, turn int, texts []string) (notes []string, err error) {
	var questions, unasked []ask.Question
	for i, text := range texts {
		q := p.question(fmt.Sprintf("%s%s/%d/%d", keyPrefix, p.draft.ID, turn, i), text)
		_, asked, err := p.Store.LatestQuestion(p.Feature, q.Key)
		if err != nil {
			return nil, err
		}
		if questions = append(questions, q); p.mayAsk && !asked {
			unasked = append(unasked, q)
		}
	}
	if err := p.Store.Update(func(tx *store.Tx) error {
		for _, q := range unasked {
			tx.Ask(q)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	for _, q := range questions {
		answer, err := p.answer(ctx, q)
		if err != nil {
			return nil, err
		}
		notes = append(notes, fmt.Sprintf("You asked: %s\nThe answer: %s", q.Subject, policy.Answer{Action: answer.Action, Value: answer.Value}.Reply()))
	}
	return notes, nil
}

func (p *planning) question(key, text string) ask.Question {
	q := p.Question(key, plan.Story{}, policy.Ask{Trigger: policy.StoryAmbiguity, Subject: text, Reasons: []string{text}})
	q.Stage = "pre-flight"
	q.Metadata.Effects = []ask.Effect{
		{Action: policy.Input, Does: "answer it", Takes: ask.TakesText},
		{Action: policy.Approve, Does: "let the planner go ahead as it thinks best", Takes: ask.TakesReason},
		{Action: policy.Reject, Does: "say no", Takes: ask.TakesReason},
		{Action: policy.Skip, Does: "leave it unanswered"},
		{Action: policy.Abort, Does: "stop planning"},
	}
	return q
}

// answer gives the answer that a question has had at any time, or else waits for one if the planner may ask.
func (p *planning) answer(ctx context.Context, q ask.Question) (ask.Answer, error) {
	earlier, _, err := p.Store.LatestQuestion(p.Feature, q.Key)
	switch {
	case err == nil && earlier.Answer != nil && earlier.Answer.Action != policy.Abort:
		return *earlier.Answer, nil
	case err != nil || !p.mayAsk:
		return ask.Answer{}, err
	}
	q.ID = ask.NewID() // it may have been cancelled under the other
	return p.Ask(ctx, q)
}

// discard forgets the draft, and withdraws its questions.
func (p *planning) discard(why string) error {
	open, err := p.Store.OpenQuestions(p.Feature)
	if err != nil {
		return err
	}
	return p.Store.Update(func(tx *store.Tx) error {
		for _, q := range open {
			if strings.HasPrefix(q.Key, keyPrefix) {
				tx.Withdraw(q.ID, why)
			}
		}
		draftOf(p.Feature).Put(tx, draft{})
		return nil
	})
}
