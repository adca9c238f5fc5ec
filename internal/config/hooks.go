package config

import (
	"fmt"
	"sync"

	"naxos/internal/policy"
)

// HookEvent is a moment in a run at which hooks are called.
type HookEvent string

// The hook events.
const (
	OnStart               HookEvent = "on-start"
	OnStoryStart          HookEvent = "on-story-start"
	OnStoryComplete       HookEvent = "on-story-complete"
	OnStoryFail           HookEvent = "on-story-fail"
	OnPause               HookEvent = "on-pause"
	OnResume              HookEvent = "on-resume"
	OnSessionEnd          HookEvent = "on-session-end"
	OnAllStoriesComplete  HookEvent = "on-all-stories-complete"
	OnFinalRegressionFail HookEvent = "on-final-regression-fail"
	OnComplete            HookEvent = "on-complete"
	OnError               HookEvent = "on-error"
)

var hookEvents = []HookEvent{
	OnStart, OnStoryStart, OnStoryComplete, OnStoryFail, OnPause, OnResume, OnSessionEnd,
	OnAllStoriesComplete, OnFinalRegressionFail, OnComplete, OnError,
}

// defaultHookTimeout is nax's.
const defaultHookTimeout Millis = 5000

// Hook is what to do at an event. It has a command, a question, or both.
type Hook struct {
	Event       HookEvent
	Command     string
	Timeout     Millis
	Interaction *HookQuestion
}

// HookQuestion is a question that a hook asks. A zero Timeout and an empty Fallback leave it to Interaction.Defaults.
type HookQuestion struct {
	// Type is a request type; confirm unless the file says otherwise.
	Type string `json:"type" words:"confirm choose input review notify"`
	// Summary and Detail may hold {{placeholders}}.
	Summary  string          `json:"summary" is:"required,filled"`
	Detail   string          `json:"detail"`
	Fallback policy.Fallback `json:"fallback"`
	Timeout  Millis          `json:"timeout" min:"1000"`
}

type hooksFile struct {
	Hooks map[HookEvent]struct {
		Command     string        `json:"command" is:"command"`
		Timeout     Millis        `json:"timeout" min:"1"`
		Enabled     bool          `json:"enabled"`
		Interaction *HookQuestion `json:"interaction"`
	} `json:"hooks"`
	SkipGlobal bool `json:"skipGlobal"`
}

var hooksShape = sync.OnceValue(shapeFor[hooksFile])

// LoadHooks gives the enabled hooks: the user's own first, unless the project's file says skipGlobal.
func LoadHooks(src Source) ([]Hook, error) {
	var r report
	project := src.inProject("hooks.json")
	r.read(project, hooksShape)
	files := []*file{project}
	if own := src.inHome("hooks.json"); own.path != project.path && !project.content.get("skipGlobal").isTrue() {
		r.read(own, hooksShape)
		files = []*file{own, project}
	}

	var hooks []Hook
	for _, f := range files {
		written := merge(nil, f.content.get("hooks"))
		for _, event := range hookEvents {
			if n := written.field(string(event)); n.is(object) && !n.get("enabled").isFalse() {
				hooks = append(hooks, r.hook(event, n)...)
			}
		}
	}
	// Other keys, such as a description, do no harm. A slip would keep a hook from running, or let one run.
	for _, u := range r.unknown[:min(len(r.unknown), mostRemarks)] {
		if meant := u.meant(); meant != "" || u.parent.key != nil {
			r.refuseKey(u, meant)
		}
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	return hooks, nil
}

// hook gives the hook that n describes, or none if its command is turned off.
func (r *report) hook(event HookEvent, n *node) []Hook {
	question := n.get("interaction")
	if n.get("command") == nil && question == nil {
		r.refuse(n.at, `lacks "command": give a shell command, or an "interaction" to ask`)
	}
	if len(r.refusals) > 0 || n.get("command").text() == "" && question == nil {
		return nil
	}
	question.fill(newText("confirm", n.at), "type")
	hook := Hook{Event: event, Timeout: defaultHookTimeout}
	if err := n.decode(&hook); err != nil {
		r.failures = append(r.failures, fmt.Errorf("%s: %w", n.at, err))
	}
	return []Hook{hook}
}
