package generate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"naxos/internal/generate"
	"naxos/internal/plan"
)

type project struct {
	*testing.T
	root string
}

func newProject(t *testing.T, files map[string]string) project {
	t.Helper()
	p := project{t, t.TempDir()}
	for name, text := range files {
		p.write(name, text)
	}
	return p
}

func (p project) write(name, text string) {
	path := filepath.Join(p.root, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		p.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		p.Fatal(err)
	}
}

func (p project) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(p.root, name))
	return string(text)
}

func (p project) generates(o generate.Options, want string) {
	p.Helper()
	files, err := generate.Run(p.root, plan.FindDir(p.root), o)
	if got := fmt.Sprint(files); err != nil || got != want {
		p.Fatalf("got %s, %v\nwant %s", got, err, want)
	}
}

func TestEveryFileHoldsTheContextAndTheRules(t *testing.T) {
	p := newProject(t, map[string]string{
		".nax/context.md": "\uFEFF# Shop\r\n", ".nax/rules/sql.md": "---\nappliesTo: '*.sql'\n---\nNo joins.", ".nax/rules/.draft.md": "Draft.",
	})
	const all = "[{CLAUDE.md created} {AGENTS.md created} {GEMINI.md created} {.cursorrules created} {.windsurfrules created} " +
		"{CONVENTIONS.md created} {.aider.conf.yml created} {.github/copilot-instructions.md created}]"
	p.generates(generate.Options{DryRun: true}, all)
	p.generates(generate.Options{}, all)
	p.generates(generate.Options{}, strings.ReplaceAll(all, "created", "unchanged"))
	for name, want := range map[string]string{
		"AGENTS.md":       "-->\n\n# Shop\n\nApplies to: *.sql\nNo joins.\n",
		".aider.conf.yml": "\nread: CONVENTIONS.md\n",
	} {
		if got := p.read(name); !strings.HasSuffix(got, want) {
			t.Errorf("%s:\n%s", name, got)
		}
	}
}

func TestWhatAPersonWroteIsKept(t *testing.T) {
	p := newProject(t, map[string]string{
		".nax/context.md": "One.",
		"CLAUDE.md":       "Mine. We used to run `nax generate`.",
		".cursorrules":    "# Rules\n\nAuto-generated from nax/context.md; run `nax generate`.\nDO NOT EDIT MANUALLY\n",
	})
	if err := os.Symlink("elsewhere", filepath.Join(p.root, ".windsurfrules")); err != nil {
		t.Fatal(err)
	}
	o := generate.Options{Agents: []string{"Claude", "codex", "opencode", "gemini", "cursor", "windsurf"}}
	p.generates(o, "[{CLAUDE.md hand-written} {AGENTS.md created} {GEMINI.md created} {.cursorrules updated} {.windsurfrules hand-written}]")

	edited := p.read("AGENTS.md") + "And mine.\n"
	p.write("AGENTS.md", edited)
	p.write("GEMINI.md", strings.ReplaceAll(p.read("GEMINI.md"), "\n", "\r\n"))
	p.write(".nax/context.md", "Two.")
	p.generates(o, "[{CLAUDE.md hand-written} {AGENTS.md hand-edited} {GEMINI.md updated} {.cursorrules updated} {.windsurfrules hand-written}]")
	if p.read("AGENTS.md") != edited || !strings.HasPrefix(p.read("CLAUDE.md"), "Mine.") || !strings.Contains(p.read("GEMINI.md"), "Two.") {
		t.Error("the files do not match the results")
	}
}

func TestPackages(t *testing.T) {
	p := newProject(t, map[string]string{".nax/context.md": "Root.", ".nax/mono/apps/api/context.md": "API.", "apps/api/main.go": ""})
	agents := []string{"claude", "cursor"}
	p.generates(generate.Options{Agents: agents, Package: "./apps/api/"}, "[{apps/api/CLAUDE.md created}]")
	p.generates(generate.Options{Agents: agents, AllPackages: true}, "[{CLAUDE.md created} {.cursorrules created} {apps/api/CLAUDE.md unchanged}]")
	if got := p.read("apps/api/CLAUDE.md"); !strings.HasSuffix(got, "-->\n\nAPI.\n") {
		t.Error(got)
	}
}

func TestBadRequestsNameTheFix(t *testing.T) {
	p := newProject(t, map[string]string{".nax/mono/api/context.md": "API.", "api/a": "", "web/a": ""})
	for want, o := range map[string]generate.Options{
		"describe the project in .nax/context.md":          {},
		"describe the package in .nax/mono/web/context.md": {Package: "web"},
		`"../api" is not a folder inside`:                  {Package: "../api"},
		`"api/a" is not a folder inside`:                   {Package: "api/a"},
		"choose from claude, codex":                        {Agents: []string{"vim"}},
		"only at the root":                                 {Package: "api", Agents: []string{"cursor"}},
	} {
		if _, err := generate.Run(p.root, plan.FindDir(p.root), o); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%+v: %v", o, err)
		}
	}
}
