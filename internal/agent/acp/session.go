package acp

import (
	"context"
	"errors"
	"fmt"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"naxos/internal/agent"
	"naxos/internal/agent/askhuman"
	"naxos/internal/policy"
)

// session is the reply to any of the three requests that open one.
type session struct {
	ID      sdk.SessionId             `json:"sessionId"`
	Modes   sdk.SessionModeState      `json:"modes"`
	Options []sdk.SessionConfigOption `json:"configOptions"`
}

func (c *client) converse(ctx context.Context, connection *sdk.Connection, from agent.Session, prompt string) error {
	opened, err := c.open(ctx, connection, sdk.SessionId(from.ID))
	if err != nil {
		return err
	}
	model, err := c.configure(ctx, connection, opened)
	if err != nil {
		return err
	}
	c.begin(opened.ID, model, len(prompt))
	reply, err := sdk.SendRequest[sdk.PromptResponse](connection, ctx, sdk.AgentMethodSessionPrompt,
		sdk.PromptRequest{SessionId: opened.ID, Prompt: []sdk.ContentBlock{sdk.TextBlock(prompt)}})
	if err != nil {
		return err
	}
	c.settle(reply.Usage)
	if reply.StopReason != sdk.StopReasonEndTurn {
		return fmt.Errorf("the agent stopped early: %s", reply.StopReason)
	}
	c.turn.Report(agent.Ending{Outcome: policy.Finished})
	return nil
}

func (c *client) open(ctx context.Context, connection *sdk.Connection, id sdk.SessionId) (session, error) {
	hello, err := sdk.SendRequest[sdk.InitializeResponse](connection, ctx, sdk.AgentMethodInitialize,
		sdk.InitializeRequest{ProtocolVersion: sdk.ProtocolVersionNumber})
	if err != nil {
		return session{}, err
	}
	can := hello.AgentCapabilities
	servers := []sdk.McpServer{}
	if c.questions != nil && can.McpCapabilities.Http {
		servers = append(servers, sdk.McpServer{Http: &sdk.McpServerHttpInline{
			Type: "http", Name: askhuman.Name, Url: c.questions.URL,
			Headers: []sdk.HttpHeader{{Name: "Authorization", Value: "Bearer " + c.questions.Token}},
		}})
	}
	dir := c.call.Process.Dir
	if id == "" {
		return sdk.SendRequest[session](connection, ctx, sdk.AgentMethodSessionNew, sdk.NewSessionRequest{Cwd: dir, McpServers: servers})
	}
	if !can.LoadSession {
		return session{}, errors.New("the agent cannot load a conversation")
	}
	opened, err := sdk.SendRequest[session](connection, ctx, sdk.AgentMethodSessionLoad,
		sdk.LoadSessionRequest{SessionId: id, Cwd: dir, McpServers: servers})
	opened.ID = id
	return opened, err
}

// configure picks the mode and the model, and gives the model that is then in use.
func (c *client) configure(ctx context.Context, connection *sdk.Connection, opened session) (string, error) {
	// In these modes the agents ask before they act, which leaves the decision to naxos.
	wanted := []sdk.SessionModeId{"default", "read-only"}
	if c.call.Process.Sandbox != nil {
		wanted = []sdk.SessionModeId{"full-access", "default"} // Codex's other modes would start a sandbox inside ours
	}
	if i := slices.IndexFunc(opened.Modes.AvailableModes, func(m sdk.SessionMode) bool { return slices.Contains(wanted, m.Id) }); i >= 0 {
		request := sdk.SetSessionModeRequest{SessionId: opened.ID, ModeId: opened.Modes.AvailableModes[i].Id}
		if err := connection.SendRequestNoResult(ctx, sdk.AgentMethodSessionSetMode, request); err != nil {
			return "", err
		}
	}

	i := slices.IndexFunc(opened.Options, func(o sdk.SessionConfigOption) bool { return o.Select != nil && o.Select.Id == "model" })
	switch {
	case i < 0 && c.call.Model != "":
		c.turn.Log("This agent takes no model over ACP. Name " + c.call.Model + " in its command.")
		return c.call.Model, nil
	case i < 0:
		return "", nil
	case c.call.Model == "":
		return string(opened.Options[i].Select.CurrentValue), nil
	}
	return c.call.Model, connection.SendRequestNoResult(ctx, sdk.AgentMethodSessionSetConfigOption,
		sdk.SetSessionConfigOptionValueId{SessionId: opened.ID, ConfigId: "model", Value: sdk.SessionConfigValueId(c.call.Model)})
}
