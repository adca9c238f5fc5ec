package e2e

import (
	"database/sql"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"naxos/internal/e2e/e2etest"
)

var keepStore = flag.String("keep-store", "", "the `folder` in which TestKeepAStore leaves a store of today's format")

// storedPlan is what every kept store was made from.
var storedPlan = []string{"LANDED", "FAILED", "ASKING:LANDED", "WAITING:ASKING"}

// TestKeepAStore makes a fixture: a store in the middle of a feature, with the refs and the plan that go with it.
func TestKeepAStore(t *testing.T) {
	if *keepStore == "" {
		t.Skip("it runs only with -keep-store")
	}
	p := shop(t, "{}", storedPlan...)
	p.Play("LANDED.implementer", `solve; echo '{"costUsd": 1.25}'`)
	p.Play("FAILED.implementer", "tests")
	p.Play("ASKING.implementer", `echo half >src/half; echo '{"question": "Which colour?"}'`)
	p.Must(3, "run")
	db, err := sql.Open("sqlite", filepath.Join(p.Dir, ".git/naxos/store.db"))
	if err != nil {
		t.Fatal(err)
	}
	// Freed pages hold the paths of the machine that ran this.
	if _, err = db.Exec("VACUUM"); errors.Join(err, db.Close()) != nil {
		t.Fatal(err)
	}
	dir, _ := filepath.Abs(*keepStore)
	p.Env = append(p.Env, "KEEP="+dir)
	sh(p, `mkdir "$KEEP"; git bundle create -q "$KEEP/refs.bundle" --all; cp `+e2etest.PlanFile+` "$KEEP"; gzip -9n <.git/naxos/store.db >"$KEEP/store.db.gz"`)
}

func TestEveryKeptStoreOpensWholeAndGoesOn(t *testing.T) {
	stores, err := filepath.Glob("testdata/stores/*")
	if err != nil || len(stores) == 0 {
		t.Fatal("there is no store", err)
	}
	for _, dir := range stores {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			dir, _ := filepath.Abs(dir)
			p := shop(t, "{}", storedPlan...)
			p.Env = append(p.Env, "KEEP="+dir)
			sh(p, `git fetch -qu "$KEEP/refs.bundle" '+refs/*:refs/*'; git reset -q --hard; cp "$KEEP/prd.json" `+e2etest.PlanFile+`
				mkdir .git/naxos; gzip -d <"$KEEP/store.db.gz" >.git/naxos/store.db`)

			contains(t, p.Must(0, "status", "--json"), `"spent": 1.25`, `"passed": 1`, `"failed": 1`, `"paused": 1`)
			contains(t, p.Must(0, "report"), "tests/LANDED_test.sh", "The test command fails")
			contains(t, p.Must(0, "logs"), "LANDED", "Which colour?")
			p.Must(0, "interact", "respond", onlyQuestion(p, "story-ambiguity"), "--action", "input", "--value", "Green")
			p.Must(1, "run")
			if got := p.Landed(); !slices.Equal(got, []string{"LANDED", "ASKING", "WAITING"}) || len(p.Calls()) != 2 {
				t.Errorf("landed %v after the calls %q", got, p.Calls())
			}
			p.Git("cat-file", "-e", e2etest.Branch+":src/half")
			prompt, _ := os.ReadFile(filepath.Join(p.Stage, "ASKING.implementer.1.prompt"))
			contains(t, string(prompt), "Which colour?", "Green")
		})
	}
}
