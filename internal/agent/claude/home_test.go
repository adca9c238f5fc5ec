package claude_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"naxos/internal/agent"
	"naxos/internal/agent/claude"
	"naxos/internal/proc"
)

func TestSettingsAreWritableOnlyIfTheLoginNeedsRenewing(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Landlock forces the choice")
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	for left, want := range map[time.Duration]bool{5 * time.Hour: false, 30 * time.Minute: true} {
		home := t.TempDir()
		login := fmt.Appendf(nil, `{"claudeAiOauth": {"expiresAt": %d}}`, time.Now().Add(left).UnixMilli())
		if err := os.WriteFile(filepath.Join(home, ".credentials.json"), login, 0o600); err != nil {
			t.Fatal(err)
		}
		spec := claude.Process(ctx, agent.Call{Process: proc.Spec{Env: []string{"CLAUDE_CONFIG_DIR=" + home}, Sandbox: &proc.Sandbox{}}})
		if slices.Contains(spec.Sandbox.Writable, home) != want {
			t.Errorf("with %s left, writable: %q", left, spec.Sandbox.Writable)
		}
	}
}
