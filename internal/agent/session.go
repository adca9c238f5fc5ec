package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"naxos/internal/money"
	"naxos/internal/policy"
)

// Session is what Result.Session holds.
type Session struct {
	// Program keeps one agent from being handed another's conversation.
	Program string `json:"program"`
	ID      string `json:"id"`
	Dir     string `json:"dir"`
	// Cost and Tokens are totals, for programs that report nothing else.
	Cost   money.USD    `json:"cost,omitempty"`
	Tokens money.Tokens `json:"tokens,omitzero"`
}

func (s Session) encode() string {
	data, _ := json.Marshal(s) // Remember lets no infinite cost through
	return string(data)
}

// Converse has talk continue the call's session. If there is none, or talk ends without having opened it, talk is
// given the zero Session and the whole prompt.
func (t *Turn) Converse(ctx context.Context, program string, talk func(from Session, prompt string) error) error {
	fresh := Session{Program: program, Dir: t.call.Process.Dir}
	t.update(func() { t.session = fresh })

	var from Session
	if json.Unmarshal([]byte(t.call.Session), &from) == nil && from.Program == program && isID(from.ID) {
		t.update(func() { t.progress.Session = t.call.Session })
		err := t.start(ctx, func() error { return talk(from, t.call.followUp(from)) })
		var settled bool
		t.update(func() {
			refused := t.reported.Outcome == policy.Limited || t.reported.Outcome == policy.LoggedOut
			if settled = t.engaged || t.session.ID != "" || refused || ctx.Err() != nil; !settled {
				t.reported, t.progress.Session = Ending{}, ""
			}
		})
		if settled {
			return err
		}
		t.Log("The conversation could not be resumed, so a new one starts.")
	}
	return t.start(ctx, func() error { return talk(Session{}, t.call.Prompt) })
}

// start runs a program again if it lost the race to set up its database, as copies of OpenCode started together do.
func (t *Turn) start(ctx context.Context, run func() error) error {
	for tries := 1; ; tries++ {
		err := run()
		var engaged bool
		t.update(func() { engaged = t.engaged })
		if err == nil || engaged || tries == 3 || ctx.Err() != nil || !databaseBusy().MatchString(err.Error()) {
			return err
		}
	}
}

func (c Call) followUp(from Session) string {
	prompt := cmp.Or(c.FollowUp, c.Prompt)
	if from.Dir != c.Process.Dir {
		return "Your files have moved from " + from.Dir + " to " + c.Process.Dir + ". Use only the new path.\n\n" + prompt
	}
	return prompt
}

// Remember records that the program has opened the conversation with this id, and its totals if they are needed.
func (t *Turn) Remember(id string, cost money.USD, tokens money.Tokens) {
	if isID(id) && believable(cost) {
		t.update(func() { t.session.ID, t.session.Cost, t.session.Tokens = id, cost, tokens })
	}
}

// isID refuses what a command line or a file pattern would take for something else.
func isID(id string) bool {
	return id != "" && len(id) < 256 && id[0] != '-' && !strings.ContainsAny(id, "/\\*?[\x00")
}
