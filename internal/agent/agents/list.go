package agents

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"naxos/internal/config"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/proc"
)

// Info describes an agent for `naxos agents`.
type Info struct {
	Name      string           `json:"name"`
	Type      config.AgentType `json:"type"`
	Path      string           `json:"path,omitempty"`
	Installed bool             `json:"installed"`
	// Problem says why the agent cannot be used, and the fix.
	Problem      string               `json:"problem,omitempty"`
	Version      string               `json:"version,omitempty"`
	Models       map[plan.Tier]string `json:"models"`
	Subscription bool                 `json:"subscription"`
}

// List describes the built-in and the configured agents, by name.
func List(ctx context.Context, s *config.Settings) []Info {
	all := Names(s)
	infos := make([]Info, len(all))
	var group sync.WaitGroup
	for i, name := range all {
		group.Go(func() { infos[i] = describe(ctx, s, name) })
	}
	group.Wait()
	return infos
}

func describe(ctx context.Context, s *config.Settings, name string) Info {
	info := Info{Name: name, Type: typeOf(s, name), Models: map[plan.Tier]string{}}
	known, isBuiltIn := builtIns()[info.Type]
	for _, tier := range slices.AppendSeq(slices.Collect(maps.Keys(known.models)), maps.Keys(s.Models[name])) {
		info.Models[tier] = Model(s, name, tier)
	}
	opened, err := Open(s, name)
	_, argv, missing := locate(s, name)
	if err = cmp.Or(missing, err); err != nil {
		info.Problem = err.Error()
		return info
	}
	info.Installed, info.Path, info.Subscription = true, argv[0], opened.Subscription()
	if isBuiltIn { // any other program might take --version as its cue to start work
		info.Version = version(ctx, argv)
	}
	return info
}

// version gives the first word of the program's --version that starts with a digit.
func version(ctx context.Context, argv []string) string {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	output := proc.NewTail(1 << 10)
	if proc.Run(ctx, proc.Spec{Argv: append(argv, "--version"), Dir: os.TempDir(), Env: os.Environ(), Stdout: output}) != nil {
		return ""
	}
	for word := range strings.FieldsSeq(plain.Text(output.String())) {
		if word[0] >= '0' && word[0] <= '9' {
			return word
		}
	}
	return ""
}
