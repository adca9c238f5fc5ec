package prompt

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"naxos/internal/config"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/textfile"
)

//go:embed templates/*.md
var builtIn embed.FS

// Templates gives the text of each built-in template, by the name of the file that would replace it.
func Templates() map[string][]byte {
	entries, err := builtIn.ReadDir("templates")
	must(err)
	texts := map[string][]byte{}
	for _, entry := range entries {
		texts[entry.Name()], err = builtIn.ReadFile("templates/" + entry.Name())
		must(err)
	}
	return texts
}

// loadTemplates lays the project's templates over the built-in ones. Files of other names there are left alone.
func loadTemplates(dir plan.Dir) (*template.Template, error) {
	all, err := template.New("").Funcs(template.FuncMap{
		"join": strings.Join, "has": slices.Contains[[]string], "clip": plain.Clip, "fence": fence,
	}).ParseFS(builtIn, "templates/*.md")
	if err != nil {
		return nil, err
	}
	entries, err := builtIn.ReadDir("templates")
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(string(dir), "templates", entry.Name())
		text, err := textfile.Read(path, maxFile)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		// The action at the end makes an empty file count: text/template would keep the built-in text.
		override, err := all.New(entry.Name()).Parse(string(text) + `{{""}}`)
		if err == nil {
			err = rehearse(override)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w; correct it, or remove it to use the built-in text", path, err)
		}
	}
	return all, nil
}

// rehearse runs a template down its likely branches, so that a misspelt field is found before an agent is paid.
func rehearse(t *template.Template) error {
	list, passages := []string{"x"}, []passage{{"x", "x"}}
	story := plan.Story{ID: "x", Title: "x", Description: "x", Criteria: list, Tags: list, Workdir: "x", ContextFiles: list, ExpectedFiles: list}
	full := view{
		Input: Input{
			Story: story, Done: []Done{{"x", "x", list}}, Extra: list, Earlier: list, Notes: list, Conflicts: list, Disputable: true,
			Findings: []policy.Finding{{Severity: policy.Blocker, Category: "x", Message: "x", File: "x", Line: 1, Detail: "x"}},
			Diff:     "x", Concerns: list, Reviews: []string{"semantic", "adversarial"}, Dispute: "x",
			Criteria: []Criterion{{"x", "x", "x"}}, Stories: []plan.Story{story}, Question: "x",
			Spec: "x", MayAsk: true, Problems: list, Previous: "x",
		},
		Project: passages, Checks: passages, Sources: passages, Unshown: list, Related: list, Tests: list, DiffCut: true,
		TestWriterPaths: list, SizeGate: config.SizeGate{Enabled: true, MaxAcCount: 1, MaxDescriptionLength: 1, MaxBulletPoints: 1},
	}
	for _, v := range []*view{&full, {}} {
		for _, v.Role = range policy.Roles {
			for _, v.Story.Routing.Strategy = range []plan.Strategy{plan.TDDSimple, plan.TestAfter, plan.ThreeSession, plan.ThreeSessionLite, plan.NoTest} {
				if err := t.Execute(io.Discard, v); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// fence puts text in a code block that nothing in it can close.
func fence(text string) string {
	longest, run := 2, 0
	for _, c := range []byte(text) {
		if run++; c != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	ticks := strings.Repeat("`", longest+1)
	return ticks + "\n" + strings.TrimRight(text, "\n") + "\n" + ticks
}
