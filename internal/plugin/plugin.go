// Package plugin runs the user's plugins: programs that read one JSON request and write one JSON reply.
// What a failure means for a run is left to its caller.
package plugin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"naxos/internal/config"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/proc"
)

// Set is the plugins of one feature's run.
type Set struct {
	plugins       []config.Plugin
	root, feature string
	mark          proc.Mark
}

// New gives plugins that run in the project's root.
func New(plugins []config.Plugin, root, feature string, mark proc.Mark) *Set {
	return &Set{plugins, root, feature, mark}
}

// Find says why a plugin's program could not be started in the project's root, if it could not.
func Find(p config.Plugin, root string) error {
	program := p.Command[0]
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		program = filepath.Join(root, program)
	}
	if _, err := proc.LookPath(program); err != nil {
		return fmt.Errorf("the plugin %s cannot be started: %w; install it, or correct its command in the settings", p.Name, err)
	}
	return nil
}

// request holds the fields of every kind; docs/extending.md says which each kind gets.
type request struct {
	Kind    config.PluginKind `json:"kind"`
	Feature string            `json:"feature"`
	Stories []plan.Story      `json:"stories,omitempty"`
	Story   *plan.Story       `json:"story,omitempty"`
	Role    policy.Role       `json:"role,omitempty"`
	Prompt  string            `json:"prompt,omitempty"`
	Diff    string            `json:"diff,omitempty"`
	Report  json.RawMessage   `json:"report,omitempty"`
}

// Has reports whether some plugin is of this kind.
func (s *Set) Has(kind config.PluginKind) bool {
	return slices.ContainsFunc(s.plugins, func(p config.Plugin) bool { return slices.Contains(p.Kinds, kind) })
}

// each sends the request to every plugin of its kind, in order, and hands each reply to read.
func (s *Set) each(ctx context.Context, req *request, read func(reply []byte) error) (err error) {
	req.Feature = s.feature
	for _, p := range s.plugins {
		if slices.Contains(p.Kinds, req.Kind) {
			if failure := s.call(ctx, p, req, read); failure != nil {
				err = errors.Join(err, fmt.Errorf("the %s plugin %s failed: %w", req.Kind, p.Name, failure))
			}
		}
	}
	return err
}

func (s *Set) call(ctx context.Context, p config.Plugin, req *request, read func([]byte) error) error {
	const patience, replyLimit, errorLimit = 5 * time.Minute, 16 << 20, 1 << 10
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no reply after %s", patience))
	defer cancel()
	input, err := json.Marshal(req)
	if err != nil {
		return err
	}
	stdout, stderr := proc.NewTail(replyLimit), proc.NewTail(errorLimit)
	if err := proc.Run(ctx, proc.Spec{
		Argv: p.Command, Dir: s.root, Env: proc.Environ(), Mark: s.mark, Stdin: bytes.NewReader(input), Stdout: stdout, Stderr: stderr,
	}); err != nil {
		return fmt.Errorf("%w %s", err, plain.Line(stderr.String(), errorLimit))
	}
	if err := read([]byte(stdout.String())); err != nil {
		return fmt.Errorf("its reply %q cannot be read: %w", plain.Line(stdout.String(), 100), err)
	}
	return nil
}

// Route asks the routers. Of two that speak about a field, the first wins.
func (s *Set) Route(ctx context.Context, stories []plan.Story) (map[string]plan.Routing, error) {
	routes := map[string]plan.Routing{}
	return routes, s.each(ctx, &request{Kind: config.RouterPlugin, Stories: stories}, func(reply []byte) error {
		read, err := policy.ReadRoutes(reply)
		for id, route := range read {
			routes[id] = policy.Route(routes[id], route)
		}
		return err
	})
}

// Context asks the context providers for text to add to a prompt.
func (s *Set) Context(ctx context.Context, story plan.Story, role policy.Role) (texts []string, err error) {
	err = s.each(ctx, &request{Kind: config.ContextPlugin, Story: &story, Role: role}, func(reply []byte) error {
		var context struct{ Content string }
		err := json.Unmarshal(reply, &context)
		if context.Content != "" {
			texts = append(texts, context.Content)
		}
		return err
	})
	return texts, err
}

// Optimize passes a prompt through each prompt optimizer.
func (s *Set) Optimize(ctx context.Context, role policy.Role, prompt string) (string, error) {
	req := &request{Kind: config.OptimizerPlugin, Role: role, Prompt: prompt}
	err := s.each(ctx, req, func(reply []byte) error {
		var optimized struct{ Prompt string }
		if err := json.Unmarshal(reply, &optimized); err != nil || strings.TrimSpace(optimized.Prompt) == "" {
			return errors.New(`it must be {"prompt": "..."}`)
		}
		req.Prompt = optimized.Prompt
		return nil
	})
	return req.Prompt, err
}

// Review asks the reviewers for findings. They cannot vouch for anything.
func (s *Set) Review(ctx context.Context, story plan.Story, diff func() (string, error)) (findings []policy.Finding, err error) {
	if !s.Has(config.ReviewerPlugin) {
		return nil, nil
	}
	req := &request{Kind: config.ReviewerPlugin, Story: &story}
	if req.Diff, err = diff(); err != nil {
		return nil, err
	}
	err = s.each(ctx, req, func(reply []byte) error {
		verdict := policy.ReadVerdict(reply)
		if verdict == nil {
			return errors.New(`it must be {"findings": [{"severity": "blocker" or "advice", "message": "..."}]}`)
		}
		findings = append(findings, verdict.Findings...)
		return nil
	})
	return findings, err
}

// Report hands the report of a run that has ended to the reporters. Their replies are not read.
func (s *Set) Report(ctx context.Context, report json.RawMessage) error {
	return s.each(ctx, &request{Kind: config.ReporterPlugin, Report: report}, func([]byte) error { return nil })
}
