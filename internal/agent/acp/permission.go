package acp

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"naxos/internal/agent"
	"naxos/internal/agent/askhuman"
)

// serve answers the agent's requests. Only permission is offered: files and terminals would be outside the sandbox.
func (c *client) serve(ctx context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
	if method != sdk.ClientMethodSessionRequestPermission {
		return nil, sdk.NewMethodNotFound(method)
	}
	var request struct {
		ToolCall json.RawMessage
		Options  []sdk.PermissionOption
	}
	if err := json.Unmarshal(params, &request); err != nil {
		return nil, sdk.NewInvalidParams(err.Error())
	}
	c.mu.Lock()
	t := c.describe(request.ToolCall)
	allowed, question := routine(c.call, t), agent.Permission(t.Title, t.RawInput)
	if strings.Contains(t.Title, agent.Subject(t.RawInput)) && agent.Subject(t.RawInput) != "" {
		question.Text = t.Title
	}
	c.mu.Unlock()

	response := sdk.RequestPermissionResponse{Outcome: sdk.NewRequestPermissionOutcomeCancelled()}
	if !allowed && c.call.Role.Edits() {
		reply, answered := c.turn.Ask(ctx, question)
		if !answered {
			return response, nil
		}
		allowed = reply.Allowed
	}
	kind := sdk.PermissionOptionKindRejectOnce
	if allowed {
		kind = sdk.PermissionOptionKindAllowOnce
	}
	if i := slices.IndexFunc(request.Options, func(o sdk.PermissionOption) bool { return o.Kind == kind }); i >= 0 {
		response.Outcome = sdk.NewRequestPermissionOutcomeSelected(request.Options[i].OptionId)
	}
	return response, nil
}

// routine reports whether a tool call needs nobody's permission.
func routine(call agent.Call, t *tool) bool {
	switch t.Kind {
	case sdk.ToolKindRead, sdk.ToolKindSearch, sdk.ToolKindThink:
		return true
	case sdk.ToolKindEdit, sdk.ToolKindDelete, sdk.ToolKindMove:
		return call.Role.Edits() && (call.Process.Sandbox != nil || inWorkspace(call, t.Locations))
	case sdk.ToolKindExecute:
		return call.Role.Edits() && (call.Process.Sandbox != nil || isBuildCommand(agent.Subject(t.RawInput)))
	case sdk.ToolKindFetch:
		return call.Role.Edits() && call.Process.Sandbox != nil
	default:
		return call.Role.Edits() && strings.Contains(t.Title, askhuman.QuestionTool)
	}
}

func inWorkspace(call agent.Call, locations []sdk.ToolCallLocation) bool {
	return len(locations) > 0 && !slices.ContainsFunc(locations, func(l sdk.ToolCallLocation) bool {
		if !filepath.IsAbs(l.Path) {
			l.Path = filepath.Join(call.Process.Dir, l.Path)
		}
		relative, err := filepath.Rel(call.Workspace(), l.Path)
		return err != nil || !filepath.IsLocal(relative)
	})
}

func isBuildCommand(line string) bool {
	return !strings.ContainsAny(line, ";&|<>$`()\n") &&
		slices.ContainsFunc(agent.BuildCommands(), func(command string) bool { return strings.HasPrefix(line+" ", command+" ") })
}
