// Package step runs agents and checks in workspaces. A step is data in and data out: commit ids and settings in;
// a commit id, results and a cost out. It touches no store, so it can be picked up after a crash or sent to
// another machine. What its result means is left to proof and policy.
package step

import (
	"context"
	"encoding/json"
	"time"

	"naxos/internal/agent"
	"naxos/internal/config"
	"naxos/internal/money"
	"naxos/internal/oid"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/testreport"
)

// Runner runs steps, any number at once. An error means that the step could not be run, and is no fault of a story.
type Runner interface {
	// Call calls an agent. When ctx ends, it gives the work so far as Interrupted.
	Call(ctx context.Context, call Call, observer Observer) (CallResult, error)
	// Resume gives the result of a call that an earlier process began, and never calls the agent again.
	Resume(ctx context.Context, call Call, observer Observer) (CallResult, error)
	Check(ctx context.Context, check Check) (CheckResult, error)
}

// Observer hears from an agent in mid-call. A step's result does not depend on being heard.
type Observer interface {
	Progress(agent.Progress)
	// Ask gives a person's reply, if one comes soon.
	Ask(ctx context.Context, q agent.Question) (agent.Reply, bool)
}

// Site says how to prepare a workspace, and how to confine what runs in it.
type Site struct {
	Feature   string           `json:"feature"`
	Workdir   string           `json:"workdir,omitempty"`
	Workspace config.Workspace `json:"workspace"`
	Sandbox   config.Sandbox   `json:"sandbox"`
	Shell     string           `json:"shell"`
	// StripEnv is kept from setup and checks.
	StripEnv []string `json:"stripEnv,omitempty"`
	// Timeout bounds each command of setup and checks.
	Timeout time.Duration `json:"timeout"`
}

// SiteFor gives the site for work in workdir, whose settings these are.
func SiteFor(s *config.Settings, feature, workdir string) Site {
	return Site{
		Feature: feature, Workdir: workdir, Workspace: s.Workspace, Sandbox: s.Sandbox,
		Shell: s.Quality.Shell, StripEnv: s.Quality.StripEnvVars, Timeout: s.Execution.VerificationTimeoutSeconds.Duration(),
	}
}

// Call is one call to an agent.
type Call struct {
	// ID is the same after a restart, and belongs to no other call.
	ID    string      `json:"id"`
	Site  Site        `json:"site"`
	Story string      `json:"story,omitempty"`
	Role  policy.Role `json:"role"`
	Tier  plan.Tier   `json:"tier"`
	Agent string      `json:"agent"`
	Model string      `json:"model,omitempty"`

	// From is what the workspace holds at the start. Its Commit is its Base where there is no work yet.
	From policy.Work `json:"from"`
	// Ref keeps the result reachable.
	Ref string `json:"ref"`
	// Log is the transcript's file, under the runner's folder for logs.
	Log string `json:"log"`

	Prompt   string          `json:"prompt,omitempty"`
	FollowUp string          `json:"followUp,omitempty"`
	Schema   json.RawMessage `json:"schema,omitempty"`
	Session  string          `json:"session,omitempty"`
	Budget   money.USD       `json:"budget,omitempty"`
	Timeout  time.Duration   `json:"timeout"`
	// MayAsk offers the agent a way to ask a person in mid-call.
	MayAsk bool `json:"mayAsk,omitempty"`
}

// CallResult is how a call ended.
type CallResult struct {
	agent.Result
	// Work is what the workspace held at the end. For a read-only role it is Call.From.
	Work policy.Work `json:"work"`
	// Lost marks a call whose end nobody saw, so that its cost is not known.
	Lost bool `json:"lost,omitempty"`
}

// Check runs commands one after another on a clean copy of a tree, whatever their results.
type Check struct {
	Site Site   `json:"site"`
	Tree oid.ID `json:"tree"`
	// Head is the commit that the workspace's repository is at. Where it differs from Tree, the rest is staged.
	Head     oid.ID    `json:"head"`
	Commands []Command `json:"commands"`
	// Keep gives back the tree that the commands leave.
	Keep bool `json:"keep,omitempty"`
	// Log begins the name of each command's log file, under the runner's folder for logs.
	Log string `json:"log"`
}

// Command is a line for the shell.
type Command struct {
	Name Name   `json:"name"`
	Line string `json:"line"`
	// JUnit holds the reports that a test command writes.
	JUnit []string `json:"junit,omitempty"`
}

// Name says which of the project's commands one is.
type Name string

// The names. The hook's command is the path of a file in the user's checkout.
const (
	Setup      Name = "setup"
	Build      Name = "build"
	Typecheck  Name = "typecheck"
	Lint       Name = "lint"
	LintFix    Name = "lintFix"
	FormatFix  Name = "formatFix"
	Test       Name = "test"
	TestScoped Name = "testScoped"
	Acceptance Name = "acceptance"
	Hook       Name = "pre-commit"
)

// RunsTests reports whether the command can give a result for each test.
func (n Name) RunsTests() bool { return n == Test || n == TestScoped || n == Acceptance }

// CheckResult holds what each command came to. If setup failed, it holds only that.
type CheckResult struct {
	Results []Result `json:"results"`
	// Tree is set by Check.Keep.
	Tree oid.ID `json:"tree,omitempty"`
}

// Result is what one command came to.
type Result struct {
	Command
	Status Status `json:"status"`
	// Why says in a few words how a command that did not pass ended.
	Why string `json:"why,omitempty"`
	// Output is shortened, and left out for a pass. Log has it all.
	Output string `json:"output,omitempty"`
	Log    string `json:"log"`
	// Report is nil where the exit status is all there is.
	Report *testreport.Report `json:"report,omitempty"`
	Took   time.Duration      `json:"took"`
}

// Status is a check's result.
type Status string

// The statuses. Unknown is never a pass, and never proof of a failure either.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Unknown Status = "could not tell"
)
