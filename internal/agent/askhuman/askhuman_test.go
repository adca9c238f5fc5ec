package askhuman_test

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"naxos/internal/agent"
	"naxos/internal/agent/askhuman"
	"naxos/internal/policy"
)

func serve(t *testing.T, role policy.Role) *askhuman.Server {
	t.Helper()
	call := agent.Call{Role: role, Ask: func(_ context.Context, q agent.Question) (agent.Reply, bool) {
		return agent.Reply{Text: "You asked: " + q.Text}, true
	}}
	ctx, turn := agent.Begin(t.Context(), call)
	server, err := askhuman.Serve(ctx, call, turn, false)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

func TestOnlyTheCallsOwnTokenReachesAPerson(t *testing.T) {
	server, other := serve(t, policy.Implementer), serve(t, policy.Implementer)
	for token, want := range map[string]string{server.Token: "You asked: Why?", other.Token: "wrong token", "": "wrong token"} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL,
			strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"ask_human","arguments":{"question":"Why?"}}}`))
		request.Header = http.Header{
			"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if !strings.Contains(string(body), want) {
			t.Errorf("got %s, want %q", body, want)
		}
	}
}

func TestAReadOnlyRoleCannotAsk(t *testing.T) {
	if server := serve(t, policy.Reviewer); server != nil {
		t.Errorf("serving at %s", server.URL)
	}
}

func TestTheServerIsNotReachedThroughAProxy(t *testing.T) {
	if env := serve(t, policy.Implementer).Env(agent.Env{"no_proxy=.corp"}); !slices.Contains(env, "NO_PROXY=.corp,127.0.0.1") {
		t.Errorf("got %q", env)
	}
}
