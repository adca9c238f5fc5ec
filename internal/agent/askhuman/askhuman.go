// Package askhuman gives an agent a way to reach a person in mid-call: an MCP server on loopback, for one call only.
// Pointing the program at it is left to the adapters.
package askhuman

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"naxos/internal/agent"
)

// The names under which agents see the server and its tools.
const (
	Name           = "naxos"
	QuestionTool   = "ask_human"
	PermissionTool = "permit"
	// TokenVariable holds the bearer token, which other users could read on a command line.
	TokenVariable = "NAXOS_ASK_BEARER"
)

// Timeout is for the agent's MCP client. It is long so that naxos alone decides when to stop waiting.
const Timeout = 24 * time.Hour

// Server is a running server.
type Server struct {
	URL, Token string

	http   *http.Server
	closed chan struct{}
}

// Serve starts a server whose questions go to the turn, until ctx ends. With permissions, it also has the tool that
// Claude Code's --permission-prompt-tool calls. It returns nil if the call may not ask.
func Serve(ctx context.Context, call agent.Call, turn *agent.Turn, permissions bool) (*Server, error) {
	if call.Ask == nil || !call.Role.Edits() {
		return nil, nil //nolint:nilnil // no server is no error, and Close takes nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listen for the agent's questions: %w", err)
	}
	s := &Server{URL: "http://" + listener.Addr().String() + "/mcp", Token: rand.Text(), closed: make(chan struct{})}
	ask := func(question agent.Question) (agent.Reply, error) {
		reply, answered := turn.Ask(ctx, question)
		if !answered {
			<-s.closed // any reply would send the agent on to another paid request before it is stopped
			return reply, errors.New("nobody has answered yet")
		}
		return reply, nil
	}
	tools := mcp.NewServer(&mcp.Implementation{Name: Name, Version: "1"}, nil)
	addQuestionTool(tools, ask)
	if permissions {
		addPermissionTool(tools, ask)
	}
	// The keep-alives matter: some clients give up on a silent reply whatever their timeout.
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools },
		&mcp.StreamableHTTPOptions{Stateless: true, StreamKeepAlive: 15 * time.Second})
	s.http = &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.Token)) != 1 {
			http.Error(w, "wrong token", http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, r)
	})}
	go s.http.Serve(listener) //nolint:errcheck // it ends by Close
	return s, nil
}

// Env gives the variables to add to env: the token, and an exception to any proxy.
func (s *Server) Env(env agent.Env) []string {
	direct := strings.Trim(env.Get("NO_PROXY")+","+env.Get("no_proxy"), ",")
	if !strings.HasPrefix(direct, "*") {
		direct = strings.TrimPrefix(direct+",127.0.0.1", ",")
	}
	return []string{TokenVariable + "=" + s.Token, "NO_PROXY=" + direct, "no_proxy=" + direct}
}

// Close stops the server.
func (s *Server) Close() {
	if s != nil {
		_ = s.http.Close()
		close(s.closed)
	}
}

type asker func(agent.Question) (agent.Reply, error)

func addQuestionTool(server *mcp.Server, ask asker) {
	type input struct {
		Question string `json:"question" jsonschema:"The question, with what someone who has not seen your work needs to answer it."`
	}
	tool := &mcp.Tool{
		Name:        QuestionTool,
		Description: "Ask a person and wait for the answer. Use it when the task is unclear, contradicts itself or cannot be done honestly.",
	}
	mcp.AddTool(server, tool, func(_ context.Context, _ *mcp.CallToolRequest, in input) (*mcp.CallToolResult, any, error) {
		if strings.TrimSpace(in.Question) == "" {
			return nil, nil, errors.New("the question is empty")
		}
		reply, err := ask(agent.Question{Text: in.Question})
		if reply.Text == "" {
			reply.Text = "There is no further guidance. Use your own judgement."
		}
		return text(reply.Text), nil, err
	})
}

func addPermissionTool(server *mcp.Server, ask asker) {
	tool := &mcp.Tool{Name: PermissionTool, Description: "Not for the model.", InputSchema: json.RawMessage(`{"type":"object"}`)}
	server.AddTool(tool, func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var in struct {
			Tool  string          `json:"tool_name"`
			Input json.RawMessage `json:"input"`
		}
		if err := json.Unmarshal(request.Params.Arguments, &in); err != nil {
			return nil, err
		}
		reply, err := ask(agent.Permission(in.Tool, in.Input))
		if err != nil {
			return nil, err
		}
		decision := map[string]any{"behavior": "deny", "message": strings.TrimSpace("This was not allowed. " + reply.Text)}
		if reply.Allowed {
			decision = map[string]any{"behavior": "allow", "updatedInput": in.Input}
		}
		data, err := json.Marshal(decision)
		return text(string(data)), err
	})
}

func text(s string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: s}}}
}
