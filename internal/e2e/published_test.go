package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"naxos/internal/config"
	"naxos/internal/e2e/e2etest"
	"naxos/internal/plan"
)

const repositoryRoot = "../.."

func TestThePublishedSchemasAreTrue(t *testing.T) {
	for command, want := range map[string][]byte{
		"naxos config schema > schema/config.schema.json":      config.Schema(),
		"naxos config schema --plan > schema/plan.schema.json": plan.Schema(),
	} {
		_, file, _ := strings.Cut(command, "> ")
		if got, err := os.ReadFile(filepath.Join(repositoryRoot, file)); err != nil || string(got) != string(want) {
			t.Errorf("%s is out of date (%v): run `%s`", file, err, command)
		}
	}
}

func TestTheExamplePluginSendsATodoBack(t *testing.T) {
	t.Parallel()
	example, err := os.ReadFile(filepath.Join(repositoryRoot, "examples/plugins/no-todo.sh"))
	if err != nil {
		t.Fatal(err)
	}
	p := e2etest.New(t, e2etest.Shell())
	p.Write(map[string]string{
		"no-todo.sh": string(example), e2etest.PlanFile: e2etest.Plan("TODO"),
		".nax/config.json": `{"plugins": [{"name": "no-todo", "command": ["sh", "no-todo.sh"], "provides": ["reviewer"]}]}`,
	})
	p.Play("TODO.implementer.1", `echo 'test -f src/a' >tests/a_test.sh; echo 'FIXME: later' >src/a`)
	p.Play("TODO.implementer.2", `grep -q 'leaves work for later, in 1 ' "$STAGE/TODO.implementer.2.prompt" && echo done >src/a`)
	p.Must(0, "run")
	if got := p.Git("show", e2etest.Branch+":src/a"); got != "done" {
		t.Errorf("landed %q", got)
	}
}
