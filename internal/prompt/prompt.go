// Package prompt writes what agents are told, from templates that a project may override, and says what shape
// their answers must have. It chooses and shortens context; calling the agent and reading its answer are left to callers.
package prompt

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"naxos/internal/config"
	"naxos/internal/plan"
	"naxos/internal/policy"
)

// Prompt is the text for one call.
type Prompt struct {
	// Full starts a conversation.
	Full string
	// FollowUp resumes one, with only what is new.
	FollowUp string
	// Schema is the JSON Schema of a read-only role's answer, and nil for the others.
	Schema json.RawMessage
}

// Input is what one call is about. Only Role is always needed.
type Input struct {
	Role policy.Role
	// Story has its Routing resolved. The planner splits it when Spec is empty.
	Story    plan.Story
	Commands config.Commands
	// Files is the story's tree, and may be nil.
	Files Files
	// IsTest may be nil.
	IsTest func(path string) bool
	// Done is what the story's dependencies did.
	Done []Done
	// Extra is text from context plugins.
	Extra []string

	// Findings say why the last attempt was refused.
	Findings []policy.Finding
	// Earlier has a line for each older failure, oldest first.
	Earlier []string
	// Notes are a person's answers and guidance, and remarks on how the last call ended.
	Notes []string
	// Conflicts are files with conflict markers.
	Conflicts []string
	// Disputable lets a fix story's agent object to the acceptance test.
	Disputable bool

	// Diff is the change to review, or the source of a disputed test.
	Diff string
	// Concerns are what naxos needs a reviewer to vouch for.
	Concerns []string
	// Reviews holds "semantic", "adversarial" or both.
	Reviews []string
	// Dispute is an agent's objection to an acceptance test, for a reviewer to rule on.
	Dispute string

	// Criteria are for the acceptance-writer.
	Criteria []Criterion
	// Stories are for the router.
	Stories []plan.Story
	// Question is for the decider.
	Question string

	// Spec is for the planner, which may answer with questions if MayAsk.
	Spec   string
	MayAsk bool
	// Problems are what is wrong with the planner's Previous answer.
	Problems []string
	Previous string
}

// Files is a git tree. Paths are from the repository's root.
type Files interface {
	List() ([]string, error)
	Read(path string) ([]byte, error)
}

// Done is a story that has landed, and the files that it changed.
type Done struct {
	ID, Title string
	Files     []string
}

// Criterion is an acceptance criterion, with its id and its story's.
type Criterion struct {
	ID    string `json:"id"`
	Story string `json:"storyId"`
	Text  string `json:"text"`
}

// Builder holds one feature's templates and project text. It is safe for concurrent use.
type Builder struct {
	// Warnings name the project's files that are too long for their budget.
	Warnings []string

	settings  *config.Settings
	templates *template.Template
	project   []passage
	packages  map[string]string // context.md by workdir
	ignore    ignoreList
}

// Load reads the templates and the project's text, once for a run.
func Load(dir plan.Dir, root, feature string, s *config.Settings) (*Builder, error) {
	b := &Builder{settings: s}
	var err error
	if b.templates, err = loadTemplates(dir); err != nil {
		return nil, err
	}
	if b.ignore, err = loadIgnoreList(root); err != nil {
		return nil, err
	}
	if err = b.loadProject(dir, root, feature); err != nil {
		return nil, err
	}
	return b, nil
}

// view is what templates see: the input, shortened where it has a limit, and the context chosen for it.
type view struct {
	Input
	Project, Checks, Sources []passage
	Unshown, Related, Tests  []string
	DiffCut                  bool
	TestWriterPaths          []string
	SizeGate                 config.SizeGate
}

// passage is a named piece of text.
type passage struct{ Name, Text string }

// Build writes the prompt for one call. What changes least comes first, so that the provider's cache is hit.
func (b *Builder) Build(in Input) (Prompt, error) {
	if !slices.Contains(policy.Roles, in.Role) {
		return Prompt{}, fmt.Errorf("there is no prompt for the role %q", in.Role)
	}
	v := &view{
		Input: in, Checks: b.checks(in),
		TestWriterPaths: b.settings.TDD.TestWriterAllowedPaths, SizeGate: b.settings.Precheck.StorySizeGate,
	}
	v.shortenOutput()
	if err := b.addContext(v); err != nil {
		return Prompt{}, err
	}

	var failed error
	render := func(names ...string) string {
		var parts []string
		for _, name := range names {
			var out strings.Builder
			if err := b.templates.ExecuteTemplate(&out, name+".md", v); err != nil && failed == nil {
				failed = fmt.Errorf("write the %s's prompt: %w", in.Role, err)
			}
			parts = append(parts, strings.TrimSpace(out.String()))
		}
		return paragraphs(parts...)
	}
	role := render(string(in.Role))
	if in.Role.Edits() {
		role = paragraphs(role, render("editing"))
	}
	news, answer := render("change", "feedback"), render("answer")
	p := Prompt{
		Full:     paragraphs(role, render("project", "story", "context", "task", "earlier"), news, answer) + "\n",
		FollowUp: paragraphs(news, render("resume"), answer) + "\n",
	}
	if !in.Role.Edits() {
		p.Schema = schemas()[in.Role]
	}
	return p, failed
}

func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

// checks gives the commands that an editing role should run before it ends.
func (b *Builder) checks(in Input) []passage {
	if !in.Role.Edits() {
		return nil
	}
	c := in.Commands
	all := []passage{{"build", c.Build}, {"typecheck", c.Typecheck}, {"lint", c.Lint}, {"test", c.Test}, {"some tests", c.TestScoped}}
	if in.Role == policy.AcceptanceWriter {
		all = append(all, passage{"acceptance tests", b.settings.Acceptance.Command})
	}
	return slices.DeleteFunc(all, func(p passage) bool { return p.Text == "" })
}
