// Package config reads the layered settings, and refuses the ones that are wrong or unsafe.
package config

import (
	"naxos/internal/money"
	"naxos/internal/plan"
	"naxos/internal/policy"
)

// Settings are the merged settings, with defaults filled in and nax's older spellings folded into the current ones.
type Settings struct {
	Agent        AgentChoice                     `json:"agent"`
	Agents       map[string]Agent                `json:"agents,omitempty"`
	Models       map[string]map[plan.Tier]string `json:"models,omitempty"`
	Prices       map[string]money.Price          `json:"prices,omitempty"`
	AutoMode     AutoMode                        `json:"autoMode"`
	Routing      Routing                         `json:"routing"`
	Execution    Execution                       `json:"execution"`
	Quality      Quality                         `json:"quality"`
	Review       Review                          `json:"review"`
	TDD          TDD                             `json:"tdd"`
	Acceptance   Acceptance                      `json:"acceptance"`
	Plan         Planning                        `json:"plan"`
	Constitution Constitution                    `json:"constitution"`
	Context      Context                         `json:"context"`
	Precheck     Precheck                        `json:"precheck"`
	Workspace    Workspace                       `json:"workspace"`
	Sandbox      Sandbox                         `json:"sandbox"`
	Git          Git                             `json:"git"`
	Interaction  Interaction                     `json:"interaction"`
	Plugins      []Plugin                        `json:"plugins,omitempty"`
	Generate     Generate                        `json:"generate"`
	Temporal     Temporal                        `json:"temporal"`
}

// AgentChoice picks the agent for a call: by role, else by tier, else the default.
type AgentChoice struct {
	Default  string                 `json:"default"`
	Roles    map[policy.Role]string `json:"roles,omitempty"`
	Tiers    map[plan.Tier]string   `json:"tiers,omitempty"`
	Fallback AgentFallback          `json:"fallback"`
}

// AgentFallback names the agents that take over from one that is limited.
type AgentFallback struct {
	Enabled bool                `json:"enabled"`
	Map     map[string][]string `json:"map,omitempty"`
}

// Agent is a program to drive, and the protocol it speaks.
type Agent struct {
	Type    AgentType `json:"type"`
	Command []string  `json:"command"`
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
	ComplexityRouting map[plan.Complexity]plan.Tier `json:"complexityRouting"`
	Escalation        Escalation                    `json:"escalation"`
}

// Escalation is the ladder. When it is off, a story has only the attempts of the tier it starts at.
type Escalation struct {
	Enabled   bool          `json:"enabled"`
	TierOrder []policy.Rung `json:"tierOrder"`
}

// Routing fills in what the plan leaves open about each story.
type Routing struct {
	Strategy RoutingStrategy `json:"strategy"`
	LLM      struct {
		Model plan.Tier `json:"model"`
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
	CostLimit                  *money.USD `json:"costLimit,omitempty"`
	SessionTimeoutSeconds      Seconds    `json:"sessionTimeoutSeconds"`
	VerificationTimeoutSeconds Seconds    `json:"verificationTimeoutSeconds"`
	MaxParallelSessions        int        `json:"maxParallelSessions"`
	MaxParallelChecks          int        `json:"maxParallelChecks"`
	SmartTestRunner            struct {
		TestFilePatterns []string `json:"testFilePatterns,omitempty"`
	} `json:"smartTestRunner"`
}

// DefaultCostLimit is the cost limit per feature when the user sets none.
const DefaultCostLimit money.USD = 30

// Quality holds the project's checks.
type Quality struct {
	Commands      Commands `json:"commands"`
	KnownFailures []string `json:"knownFailures,omitempty"`
	TestReport    []string `json:"testReport,omitempty"`
	// StripEnvVars are kept from checks and setup.
	StripEnvVars []string `json:"stripEnvVars,omitempty"`
	Shell        string   `json:"shell"`
}

// Commands are shell commands. An empty one is not run.
type Commands struct {
	Build      string `json:"build,omitempty"`
	Typecheck  string `json:"typecheck,omitempty"`
	Lint       string `json:"lint,omitempty"`
	LintFix    string `json:"lintFix,omitempty"`
	FormatFix  string `json:"formatFix,omitempty"`
	Test       string `json:"test,omitempty"`
	TestScoped string `json:"testScoped,omitempty"`
}

// Review says which model reviews every story gets.
type Review struct {
	// Checks holds "semantic", "adversarial" or both.
	Checks []string  `json:"checks,omitempty"`
	Model  plan.Tier `json:"model"`
}

// TDD tunes the three-session strategies.
type TDD struct {
	// Strategy, if set, replaces the router's choice for stories whose plan names none.
	Strategy     plan.Strategy `json:"strategy,omitempty"`
	SessionTiers struct {
		TestWriter plan.Tier `json:"testWriter,omitempty"`
		Verifier   plan.Tier `json:"verifier,omitempty"`
	} `json:"sessionTiers"`
	TestWriterAllowedPaths []string `json:"testWriterAllowedPaths,omitempty"`
}

// Acceptance tests the finished feature against the plan's criteria.
type Acceptance struct {
	Enabled    bool      `json:"enabled"`
	MaxRetries int       `json:"maxRetries"`
	Command    string    `json:"command,omitempty"`
	Model      plan.Tier `json:"model"`
}

// Planning tunes the planner's call.
type Planning struct {
	Model plan.Tier `json:"model"`
}

// Constitution is the text that opens every prompt.
type Constitution struct {
	Enabled   bool   `json:"enabled"`
	Path      string `json:"path"`
	MaxTokens int    `json:"maxTokens"`
}

// Context bounds the project text and files in a prompt.
type Context struct {
	MaxTokens int `json:"maxTokens"`
}

// Precheck holds what is checked before a run.
type Precheck struct {
	StorySizeGate SizeGate `json:"storySizeGate"`
}

// SizeGate is the size above which a story should be split.
type SizeGate struct {
	Enabled              bool `json:"enabled"`
	MaxAcCount           int  `json:"maxAcCount"`
	MaxDescriptionLength int  `json:"maxDescriptionLength"`
	MaxBulletPoints      int  `json:"maxBulletPoints"`
}

// Workspace says how to make a fresh checkout usable.
type Workspace struct {
	// Setup is nil for the install that the lock file implies, and empty for none.
	Setup       *string           `json:"setup,omitempty"`
	SetupInputs []string          `json:"setupInputs,omitempty"`
	Copy        []string          `json:"copy,omitempty"`
	Env         map[string]string `json:"env,omitempty"`
}

// Sandbox confines agents, setup and checks.
type Sandbox struct {
	Enabled  bool     `json:"enabled"`
	Writable []string `json:"writable,omitempty"`
}

// Git tunes the commits that land.
type Git struct {
	// Sign is nil to follow git's commit.gpgsign.
	Sign *bool `json:"sign,omitempty"`
}

// Plugin is a program that reads one JSON request and writes one JSON reply.
type Plugin struct {
	Name    string       `json:"name"`
	Command []string     `json:"command"`
	Kinds   []PluginKind `json:"provides"`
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
	Agents []string `json:"agents,omitempty"`
}

// Temporal says how to reach the server that carries steps to other machines.
type Temporal struct {
	Namespace string `json:"namespace"`
	TaskQueue string `json:"taskQueue"`
	APIKey    Secret `json:"apiKey,omitempty"`
	TLS       struct {
		Enabled    bool   `json:"enabled"`
		CAFile     string `json:"caFile,omitempty"`
		CertFile   string `json:"certFile,omitempty"`
		KeyFile    string `json:"keyFile,omitempty"`
		ServerName string `json:"serverName,omitempty"`
	} `json:"tls"`
}
