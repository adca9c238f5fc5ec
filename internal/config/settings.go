// Package config reads the layered settings and the hooks, and refuses the ones that are wrong or unsafe.
// The Go types are the one description of the files: checking, the JSON Schema and `config --explain` all follow
// from their tags. Whether a command or an agent really runs is left to callers.
package config

import (
	"naxos/internal/money"
	"naxos/internal/plan"
	"naxos/internal/policy"
)

// Settings are the merged settings, with defaults filled in and nax's older spellings folded into the current ones.
type Settings struct {
	Agent        AgentChoice                     `json:"agent"`
	Agents       map[string]Agent                `json:"agents,omitempty" is:"root" keys:"agent" jsonschema:"Agents of your own, and other commands for the built-in ones."`
	Models       map[string]map[plan.Tier]string `json:"models,omitempty" keys:"agent" jsonschema:"The model that the named agent uses for a tier. The built-in agents have their own for the built-in tiers."`
	Prices       map[string]money.Price          `json:"prices,omitempty" is:"root" jsonschema:"What the named model charges, for agents that report only tokens."`
	AutoMode     AutoMode                        `json:"autoMode"`
	Routing      Routing                         `json:"routing" is:"root"`
	Execution    Execution                       `json:"execution"`
	Quality      Quality                         `json:"quality"`
	Review       Review                          `json:"review"`
	TDD          TDD                             `json:"tdd"`
	Acceptance   Acceptance                      `json:"acceptance"`
	Plan         Planning                        `json:"plan" is:"root"`
	Constitution Constitution                    `json:"constitution" is:"root"`
	Context      Context                         `json:"context" is:"root"`
	Precheck     Precheck                        `json:"precheck" is:"root"`
	Workspace    Workspace                       `json:"workspace"`
	Sandbox      Sandbox                         `json:"sandbox" is:"root"`
	Git          Git                             `json:"git" is:"root"`
	Interaction  Interaction                     `json:"interaction" is:"root"`
	Plugins      []Plugin                        `json:"plugins,omitempty" is:"root" jsonschema:"Programs that read a JSON request and write a JSON reply."`
	Generate     Generate                        `json:"generate" is:"root"`
	Temporal     Temporal                        `json:"temporal" is:"root"`
}

// AgentChoice picks the agent for a call: by role, else by tier, else the default.
type AgentChoice struct {
	Default  string                 `json:"default" is:"agent" jsonschema:"The agent to call: claude, codex, gemini, opencode or a name under agents."`
	Roles    map[policy.Role]string `json:"roles,omitempty" is:"agent" jsonschema:"The agent for a role. It wins over agent.tiers."`
	Tiers    map[plan.Tier]string   `json:"tiers,omitempty" is:"agent" jsonschema:"The agent for a tier. It wins over agent.default."`
	Fallback AgentFallback          `json:"fallback" is:"root"`
}

// AgentFallback names the agents that take over from one that is limited.
type AgentFallback struct {
	Enabled bool                `json:"enabled" jsonschema:"Move work to another agent when a rate limit would hold it for over a minute."`
	Map     map[string][]string `json:"map,omitempty" is:"agent,list" keys:"agent" jsonschema:"The agents that take over from the named one, in order."`
}

// Agent is a program to drive, and the protocol it speaks.
type Agent struct {
	Type    AgentType `json:"type" jsonschema:"The protocol that the program speaks. A built-in agent's name implies it."`
	Command []string  `json:"command" is:"argv" jsonschema:"The program and its arguments."`
}

// AgentType is a protocol. Each built-in agent is also a type, so that settings can give its path or extra arguments.
type AgentType string

// The agent types.
const (
	Claude   AgentType = "claude"
	Codex    AgentType = "codex"
	Gemini   AgentType = "gemini"
	OpenCode AgentType = "opencode"
	ACP      AgentType = "acp"
	Command  AgentType = "command"
)

// AutoMode says where a story starts on the ladder, and how it climbs.
type AutoMode struct {
	ComplexityRouting map[plan.Complexity]plan.Tier `json:"complexityRouting" jsonschema:"The tier at which a story of each complexity starts."`
	Escalation        Escalation                    `json:"escalation"`
}

// Escalation is the ladder. When it is off, a story has only the attempts of the tier it starts at.
type Escalation struct {
	Enabled   bool          `json:"enabled" jsonschema:"Move up a tier when a story has used up its attempts."`
	TierOrder []policy.Rung `json:"tierOrder" is:"filled" jsonschema:"The ladder, cheapest tier first."`
}

// Routing fills in what the plan leaves open about each story.
type Routing struct {
	Strategy RoutingStrategy `json:"strategy" jsonschema:"How stories whose plan has no routing are judged."`
	LLM      struct {
		Model plan.Tier `json:"model" jsonschema:"The tier of the router."`
	} `json:"llm"`
}

// RoutingStrategy is a way to route.
type RoutingStrategy string

// The routing strategies.
const (
	RouteByKeyword RoutingStrategy = "keyword"
	RouteByModel   RoutingStrategy = "llm"
	RouteAdaptive  RoutingStrategy = "adaptive"
	RouteManually  RoutingStrategy = "manual"
)

// Execution holds the limits of a run.
type Execution struct {
	// CostLimit is nil unless the user set it; DefaultCostLimit then applies, except on a subscription.
	CostLimit                  *money.USD `json:"costLimit,omitempty" is:"root,positive" jsonschema:"Dollars per feature, over all its runs. On a subscription it applies only if you set it."`
	SessionTimeoutSeconds      Seconds    `json:"sessionTimeoutSeconds" jsonschema:"How long one agent call may take."`
	VerificationTimeoutSeconds Seconds    `json:"verificationTimeoutSeconds" jsonschema:"How long one check may take."`
	MaxParallelSessions        int        `json:"maxParallelSessions" is:"root" min:"1" max:"1000" jsonschema:"Agents at once."`
	MaxParallelChecks          int        `json:"maxParallelChecks" is:"root" min:"1" jsonschema:"Check commands at once. By default, the number of CPUs."`
	SmartTestRunner            struct {
		TestFilePatterns []string `json:"testFilePatterns,omitempty" is:"glob,list" jsonschema:"Which files are tests, in place of each language's convention."`
	} `json:"smartTestRunner"`
}

// DefaultCostLimit is the cost limit per feature when the user sets none.
const DefaultCostLimit money.USD = 30

// Quality holds the project's checks.
type Quality struct {
	Commands      Commands `json:"commands"`
	KnownFailures []string `json:"knownFailures,omitempty" is:"list" jsonschema:"Tests that may stay red."`
	TestReport    []string `json:"testReport,omitempty" is:"list" jsonschema:"JUnit files that the test command writes."`
	// StripEnvVars are kept from checks and setup.
	StripEnvVars []string `json:"stripEnvVars,omitempty" is:"list" jsonschema:"Variables to keep from checks and setup."`
	Shell        string   `json:"shell" is:"filled" jsonschema:"The shell that runs commands."`
}

// Commands are shell commands. An empty one is not run.
type Commands struct {
	Build      string `json:"build,omitempty" is:"command" jsonschema:"Builds the project."`
	Typecheck  string `json:"typecheck,omitempty" is:"command" jsonschema:"Checks types."`
	Lint       string `json:"lint,omitempty" is:"command" jsonschema:"Lints."`
	LintFix    string `json:"lintFix,omitempty" is:"command" jsonschema:"Fixes what lint would refuse. It runs before lint."`
	FormatFix  string `json:"formatFix,omitempty" is:"command" jsonschema:"Formats. It runs before lint."`
	Test       string `json:"test,omitempty" is:"command" jsonschema:"Runs all tests."`
	TestScoped string `json:"testScoped,omitempty" is:"command" jsonschema:"Runs the test files put in place of {{files}}."`
}

// Review says which model reviews every story gets.
type Review struct {
	// Checks holds "semantic", "adversarial" or both.
	Checks []string  `json:"checks,omitempty" is:"list" words:"semantic adversarial build typecheck lint test git-clean" jsonschema:"Model reviews for every story: semantic, adversarial or both. Names of commands are accepted and change nothing."`
	Model  plan.Tier `json:"model" jsonschema:"The tier of the reviewer."`
}

// TDD tunes the three-session strategies.
type TDD struct {
	// Strategy, if set, replaces the router's choice for stories whose plan names none.
	Strategy     plan.Strategy `json:"strategy,omitempty" jsonschema:"The test strategy for stories whose plan names none. By default the router chooses."`
	SessionTiers struct {
		TestWriter plan.Tier `json:"testWriter,omitempty" jsonschema:"The tier of the test writer. By default, the story's."`
		Verifier   plan.Tier `json:"verifier,omitempty" jsonschema:"The tier of the verifier."`
	} `json:"sessionTiers"`
	TestWriterAllowedPaths []string `json:"testWriterAllowedPaths,omitempty" is:"glob,list" jsonschema:"Files besides tests that the test writer may change."`
}

// Acceptance tests the finished feature against the plan's criteria.
type Acceptance struct {
	Enabled    bool      `json:"enabled" is:"root" jsonschema:"Test the finished feature against the plan's criteria."`
	MaxRetries int       `json:"maxRetries" is:"root" jsonschema:"Rounds of fix stories."`
	Command    string    `json:"command,omitempty" is:"command" jsonschema:"Runs the acceptance tests, in place of the test command."`
	Model      plan.Tier `json:"model" jsonschema:"The tier of the acceptance writer."`
}

// Planning tunes the planner's call.
type Planning struct {
	Model plan.Tier `json:"model" jsonschema:"The tier of the planner."`
}

// Constitution is the text that opens every prompt.
type Constitution struct {
	Enabled   bool   `json:"enabled" jsonschema:"Open every prompt with the constitution."`
	Path      string `json:"path" is:"beside" jsonschema:"Its file, relative to .nax."`
	MaxTokens int    `json:"maxTokens" min:"1" jsonschema:"The most of it that a prompt gets."`
}

// Context bounds the project text and files in a prompt.
type Context struct {
	MaxTokens int `json:"maxTokens" min:"1" jsonschema:"The most project text and files that a prompt gets."`
}

// Precheck holds what is checked before a run.
type Precheck struct {
	StorySizeGate SizeGate `json:"storySizeGate"`
}

// SizeGate is the size above which a story should be split.
type SizeGate struct {
	Enabled              bool `json:"enabled" jsonschema:"Point out stories that should be split."`
	MaxAcCount           int  `json:"maxAcCount" min:"1" jsonschema:"The most acceptance criteria in a story."`
	MaxDescriptionLength int  `json:"maxDescriptionLength" min:"1" jsonschema:"The most characters in a description."`
	MaxBulletPoints      int  `json:"maxBulletPoints" min:"1" jsonschema:"The most bullet points in a description."`
}

// Oversized says why a story should be split, and gives "" if it need not be, or the gate is off.
func (g SizeGate) Oversized(s plan.Story) string {
	if !g.Enabled {
		return ""
	}
	return plan.Oversized(s, g.MaxAcCount, g.MaxDescriptionLength, g.MaxBulletPoints)
}

// Workspace says how to make a fresh checkout usable.
type Workspace struct {
	// Setup is nil for the install that the lock file implies, and empty for none.
	Setup       *string           `json:"setup,omitempty" is:"command" jsonschema:"Prepares a workspace. By default, the install that its lock file implies."`
	SetupInputs []string          `json:"setupInputs,omitempty" is:"inside,list" jsonschema:"Paths besides lock files whose change runs setup again."`
	Copy        []string          `json:"copy,omitempty" is:"inside,list" jsonschema:"Ignored files, such as .env, to copy into each workspace."`
	Env         map[string]string `json:"env,omitempty" is:"numeric" keys:"variable" jsonschema:"Variables to set. A value may use $NAX_WORKSPACE_ID."`
}

// Sandbox confines agents, setup and checks.
type Sandbox struct {
	Enabled  bool     `json:"enabled" jsonschema:"Confine agents, setup and checks."`
	Writable []string `json:"writable,omitempty" is:"list" jsonschema:"Further paths that they may write."`
}

// Git tunes the commits that land.
type Git struct {
	// Sign is nil to follow git's commit.gpgsign.
	Sign *bool `json:"sign,omitempty" jsonschema:"Sign the commits that land. By default, as git's commit.gpgsign says."`
}

// Plugin is a program that reads one JSON request and writes one JSON reply.
type Plugin struct {
	Name    string       `json:"name" is:"required,filled" jsonschema:"The plugin's name in messages."`
	Command []string     `json:"command" is:"required,argv" jsonschema:"The program and its arguments."`
	Kinds   []PluginKind `json:"provides" is:"required,filled,list" jsonschema:"The jobs it does."`
}

// PluginKind is a job that a plugin can do.
type PluginKind string

// The plugin kinds.
const (
	RouterPlugin    PluginKind = "router"
	ReviewerPlugin  PluginKind = "reviewer"
	ContextPlugin   PluginKind = "context-provider"
	ReporterPlugin  PluginKind = "reporter"
	OptimizerPlugin PluginKind = "prompt-optimizer"
)

// Generate names the agents and editors whose instruction files `naxos generate` writes.
type Generate struct {
	Agents []string `json:"agents,omitempty" is:"list" words:"claude codex opencode gemini cursor windsurf aider copilot" jsonschema:"Whose instruction files naxos generate writes."`
}

// Temporal says how to reach the server that carries steps to other machines.
type Temporal struct {
	Namespace string `json:"namespace" is:"filled" jsonschema:"The Temporal namespace."`
	TaskQueue string `json:"taskQueue" is:"filled" jsonschema:"The task queue that workers poll."`
	APIKey    Secret `json:"apiKey,omitempty" jsonschema:"The server's API key."`
	// Twenty seconds outlast a server's restart, and are little beside a call.
	HeartbeatTimeoutSeconds Seconds `json:"heartbeatTimeoutSeconds" min:"2" jsonschema:"How long a worker may go unheard before its steps go to others."`
	TLS                     struct {
		Enabled    bool   `json:"enabled" jsonschema:"Connect over TLS."`
		CAFile     string `json:"caFile,omitempty" jsonschema:"The certificate authority that signed the server's certificate."`
		CertFile   string `json:"certFile,omitempty" jsonschema:"The client's certificate."`
		KeyFile    string `json:"keyFile,omitempty" jsonschema:"The client's key."`
		ServerName string `json:"serverName,omitempty" jsonschema:"The name to expect in the server's certificate."`
	} `json:"tls"`
}
