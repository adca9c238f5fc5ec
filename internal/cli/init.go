package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"naxos/internal/agent/agents"
	"naxos/internal/config"
	"naxos/internal/plain"
	"naxos/internal/proc"
	"naxos/internal/step"
	"naxos/internal/textfile"
)

func init() { register(initCommand) }

func initCommand(a *app) *cobra.Command {
	var force, telegram bool
	var folder string
	cmd := &cobra.Command{
		Use: "init", GroupID: groupStart, Args: cobra.NoArgs,
		Short: "Find the project's checks, and write its settings",
		Long: `Init finds the test, lint and typecheck commands that the project's files imply, and tries each on a clean copy,
as a run would. Those that pass go into .nax/config.json. It changes nothing else in your checkout.`,
		Example: `  naxos init
  naxos init --package apps/api     the same for one package of a monorepo
  naxos init --telegram             have questions sent to your phone`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if telegram {
				return a.pairTelegram(cmd.Context())
			}
			return a.withProject(func(_ *cobra.Command, p *project, _ []string) error {
				ctx, stop := interruptible(cmd.Context())
				defer stop()
				return p.initialize(ctx, folder, force)
			})(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&force, "force", "f", false, "replace the settings that are there")
	flags.StringVar(&folder, "package", "", "write the settings of the package in this `folder`")
	flags.BoolVar(&telegram, "telegram", false, "pair a Telegram bot, and keep its token in your own settings")
	cmd.MarkFlagsMutuallyExclusive("package", "telegram")
	return cmd
}

// starter is the settings that init writes, and what it says of them.
type starter struct {
	Path     string `json:"path"`
	Language string `json:"language,omitempty"`
	// Agent is empty where the choice is left to other settings.
	Agent    string   `json:"agent,omitempty"`
	Setup    string   `json:"setup,omitempty"`
	Commands []trial  `json:"commands"`
	Notes    []string `json:"notes"`
	Next     string   `json:"next"`
}

func (p *project) initialize(ctx context.Context, folder string, force bool) error {
	workdir, err := p.workdir(folder)
	if err != nil {
		return err
	}
	file, source := filepath.Join(string(p.nax), "config.json"), p.ownSource()
	if workdir != "" {
		file, source = filepath.Join(string(p.nax), "mono", workdir, "config.json"), p.source()
	}
	if _, err := os.Lstat(file); err == nil && !force {
		return fmt.Errorf("%s exists already: pass --force to replace it, or try its checks with `naxos precheck`", p.relative(file))
	}
	loaded, err := config.Load(source)
	if err != nil {
		return err
	}
	if loaded.Settings.Sandbox.Enabled {
		if err := proc.SandboxAvailable(); err != nil {
			return err
		}
	}
	s := &starter{Path: p.relative(file), Commands: []trial{}, Notes: []string{}, Next: p.firstStep()}
	if err := p.tryCommands(ctx, loaded, workdir, s); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if slices.ContainsFunc(s.Commands, func(t trial) bool { return t.Name == step.Test && !t.Kept && t.Note != noTestsYet }) {
		s.Next = "mend the cause, or set quality.commands.test, since no story lands unless the tests can run; then naxos precheck"
	}
	var inherited []trial
	if workdir == "" {
		s.pickAgent(loaded)
	} else if s.Language != "" {
		inherited = trials(loaded.Settings.Quality.Commands)
	}
	schema := filepath.Join(string(p.nax), settingsSchema)
	link, err := filepath.Rel(filepath.Dir(file), schema)
	if err := errors.Join(err, textfile.Write(schema, config.Schema(), 0o644)); err != nil {
		return err
	}
	if err := textfile.Write(file, s.render(link, inherited), 0o644); err != nil {
		return err
	}
	return show(p.app, s, s.print)
}

// firstStep is the command to type once there are settings.
func (p *project) firstStep() string {
	if head, _ := p.repo.Resolve("HEAD"); head == "" {
		return "git add -A && git commit -m Start, and then naxos plan -f NAME --from spec.md"
	}
	features, _ := p.nax.Features()
	for _, name := range features {
		if _, err := os.Stat(p.nax.PlanPath(name)); err == nil {
			return "naxos run -f " + name
		}
	}
	return "naxos plan -f NAME --from spec.md"
}

// pickAgent chooses one that is installed, unless the user's own settings have chosen.
func (s *starter) pickAgent(loaded *config.Loaded) {
	if slices.ContainsFunc(loaded.Explain(""), func(e config.Entry) bool { return e.Key == "agent.default" && e.Origin != "default" }) {
		return
	}
	for _, name := range []config.AgentType{config.Claude, config.Codex, config.Gemini, config.OpenCode} {
		if _, err := agents.Open(loaded.Settings, string(name)); err == nil {
			s.Agent = string(name)
			return
		}
	}
	s.Notes = append(s.Notes, "No agent is installed yet: `naxos agents` says how to get one.")
}

// render gives the file's text. A package turns off those of the root's commands that it has no use for.
func (s *starter) render(schema string, inherited []trial) []byte {
	var members, remarks []string
	kept := map[step.Name]bool{}
	for _, t := range s.Commands {
		member := fmt.Sprintf("%q: %s", t.Name, jsonString(t.Command))
		if kept[t.Name] = t.Kept; t.Kept {
			members = append(members, "      "+member)
		} else {
			remarks = append(remarks, fmt.Sprintf("      // Left out, as %s:\n      // %s,\n", plain.Line(t.Note, 150), member))
		}
	}
	for _, t := range inherited {
		if !kept[t.Name] {
			members = append(members, fmt.Sprintf(`      %q: ""`, t.Name))
		}
	}

	var b strings.Builder
	fmt.Fprintf(&b, "{\n  \"$schema\": %s,\n  // `naxos config --explain` lists every setting.\n", jsonString(schema))
	if s.Agent != "" {
		fmt.Fprintf(&b, "  \"agent\": { \"default\": %q },\n", s.Agent)
	}
	if s.Setup != "" {
		fmt.Fprintf(&b, "  // Workspaces are prepared with `%s`, unless workspace.setup says otherwise.\n", s.Setup)
	}
	b.WriteString("  \"quality\": {\n    // A story lands only if these pass.\n    \"commands\": {\n" + strings.Join(remarks, ""))
	if len(members) > 0 {
		b.WriteString(strings.Join(members, ",\n") + "\n")
	}
	b.WriteString("    }\n  }\n}\n")
	return []byte(b.String())
}

// jsonString leaves the && of a command readable.
func jsonString(text string) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSpace(b.String())
}

func (s *starter) print(w io.Writer) error {
	for _, t := range s.Commands {
		switch {
		case !t.Kept:
			say(w, "  %-10s  %s  (left out, as %s)", t.Name, t.Command, t.Note)
		case t.Note != "":
			say(w, "  %-10s  %s  (%s)", t.Name, t.Command, t.Note)
		default:
			say(w, "  %-10s  %s", t.Name, t.Command)
		}
		if t.Output != "" {
			say(w, "      | %s", strings.ReplaceAll(t.Output, "\n", "\n      | "))
		}
	}
	if s.Agent != "" {
		say(w, "  %-10s  %s", "agent", s.Agent)
	}
	for _, note := range s.Notes {
		say(w, "%s", note)
	}
	say(w, "Wrote %s.\nNext: %s", s.Path, s.Next)
	return nil
}
