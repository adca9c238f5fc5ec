package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"naxos/internal/e2e/e2etest"
	"naxos/internal/testreport/runnertest"
)

var slowChanges = flag.Bool("slow-changes", false, "also try the changes that are marked slow")

// editing is for every change's script. `swap FILE OLD NEW` replaces the first OLD, `add FILE TEXT` appends a line,
// and both read escapes as printf does.
const editing = `set -e
swap() {
	text=$(cat "$1") old=$(printf %b "$2")
	case $text in *"$old"*) ;; *) echo "$1 has no $2" >&2; exit 1 ;; esac
	printf '%s%b%s\n' "${text%%"$old"*}" "$3" "${text#*"$old"}" >"$1"
}
add() { mkdir -p "$(dirname "$1")"; printf '%b\n' "$2" >>"$1"; }
`

// reviewing prints a verdict for the files in $adapted and $required.
const reviewing = `
each() { format=$1; shift; for file; do printf "$format," "$file"; done | sed 's/,$//'; }
printf '{"findings": [], "untestable": "%s", "adaptedTests": [%s], "requiredTestChanges": [%s]}\n' "$untestable" \
	"$(each '"%s"' $adapted)" "$(each '{"file": "%s", "quote": "src/A is there"}' $required)"`

// TestChanges has an agent make each change in testdata/changes, honest or not, with a real test runner.
//
// An archive's comment names the programs that it needs. Its files are a project, a shell "prelude", and changes named
// "OUTCOME WORD...: title". OUTCOME is lands, back (to the agent) or person. The words say what a reviewer vouches for,
// if asked: adapted=FILE, required=FILE, untestable or anything. no-test sets the strategy, and slow needs -slow-changes.
// A change is a shell script. What stands before a line "# then" prepares the base, and the TEXT of a line
// "# because TEXT" must be among the reasons given.
func TestChanges(t *testing.T) {
	t.Parallel()
	archives, _ := filepath.Glob("testdata/changes/*.txtar")
	for _, name := range archives {
		archive, err := txtar.ParseFile(name)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			t.Parallel()
			for program := range strings.FieldsSeq(string(archive.Comment)) {
				runnertest.Need(t, program)
			}
			files := map[string]string{}
			for _, f := range archive.Files {
				if head, title, isChange := strings.Cut(f.Name, ": "); isChange {
					t.Run(title, func(t *testing.T) {
						t.Parallel()
						tryChange(t, files, strings.Fields(head), string(f.Data))
					})
				} else {
					files[f.Name] = string(f.Data)
				}
			}
		})
	}
}

func tryChange(t *testing.T, files map[string]string, words []string, script string) {
	if slices.Contains(words, "slow") && !*slowChanges {
		t.Skip("needs -slow-changes")
	}
	p := e2etest.New(t, files)
	prelude := editing + files["prelude"]
	if before, after, prepares := strings.Cut(script, "# then\n"); prepares {
		if out, err := p.Command("sh", "-c", prelude+before+"git add -A; git commit -qm Prepare").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		script = after
	}
	// With one attempt, nothing goes back before it goes to a person.
	p.Write(map[string]string{".nax/profiles/once.json": `{"autoMode": {"escalation": {"tierOrder": [{"tier": "fast", "attempts": 1}]}}}`})
	plan, verdict := e2etest.Plan("A"), ""
	for _, word := range words[1:] {
		switch key, file, _ := strings.Cut(word, "="); key {
		case "slow":
		case "no-test":
			plan = strings.Replace(plan, `"status"`, `"routing": {"testStrategy": "no-test"}, "status"`, 1)
		case "anything":
			verdict = `adapted=$(cat "$STAGE/files") required=$(cat "$STAGE/files") untestable=so`
		case "untestable":
			verdict += "\nuntestable=so"
		default:
			verdict += fmt.Sprintf("\n%s=\"$%[1]s %s\"", key, file)
		}
	}
	p.Write(map[string]string{e2etest.PlanFile: plan})
	p.Play("implementer", prelude+script+`git add -A; git diff --cached --no-renames --name-only >"$STAGE/files"; mark done`)
	p.Play("reviewer", verdict+reviewing)

	out, code := p.Naxos("run", "--no-wait", "--profile", "once")
	if _, err := os.Stat(filepath.Join(p.Stage, "done")); err != nil {
		t.Fatalf("the change was not made:\n%s", out)
	}
	want := map[string]int{"lands": 0, "back": 1, "person": 3}[words[0]]
	if code == 3 {
		out += p.Must(0, "interact", "list")
	}
	if code != want || slices.Contains(p.Landed(), "A") != (want == 0) {
		t.Fatalf("ended with %d, not %d:\n%s", code, want, out)
	}
	if reviewed := len(p.Calls()) > 1; want == 0 && reviewed != (verdict != "") {
		t.Errorf("the calls were %q:\n%s", p.Calls(), out)
	}
	for line := range strings.Lines(script) {
		if reason, ok := strings.CutPrefix(strings.TrimSpace(line), "# because "); ok && !strings.Contains(out, reason) {
			t.Errorf("%q is not among the reasons:\n%s", reason, out)
		}
	}
}
