// Package plan reads, checks and updates a feature's plan of user stories.
// It knows the files and the dependency graph; what happens to a story is left to policy.
package plan

// Plan is a feature's prd.json, in one spelling.
type Plan struct {
	Feature    string
	BranchName string
	Stories    []Story
	// Warnings point out what was read in a way that the user may not expect. They are safe to print.
	Warnings []string
	// Context is the prose around an imported plan's tasks. It belongs in the feature's context.md.
	Context string

	malformed []string // fields that could not be read, which Graph refuses
}

// The limits of a plan.
const (
	MaxStories = 10_000
	MaxBytes   = 16 << 20
)

// Story is one piece of work that lands as one commit.
type Story struct {
	ID          string   `json:"id"`
	Title       string   `json:"title"`
	Description string   `json:"description,omitempty"`
	Criteria    []string `json:"acceptanceCriteria,omitempty"`
	// Dependencies are as written; Graph gives the ones that decide the order. Nil means that the story has no such field.
	Dependencies  []string `json:"dependencies,omitzero"`
	Tags          []string `json:"tags,omitempty"`
	Status        Status   `json:"status,omitempty"`
	Parent        string   `json:"parentStoryId,omitempty"`
	Workdir       string   `json:"workdir,omitempty"`
	ContextFiles  []string `json:"contextFiles,omitempty"`
	ExpectedFiles []string `json:"expectedFiles,omitempty"`
	Routing       Routing  `json:"routing,omitzero"`
	// Priority puts smaller numbers first, and stories without one last.
	Priority *float64 `json:"priority,omitempty"`
	// Marked is what the status field alone says, or empty without one. It differs from Status where
	// `passes` or `complete` overrules it, as when a user resets only the status.
	Marked Status `json:"-"`
}

// Routing says how hard a story is and how to go about it. An empty field is left to the router.
type Routing struct {
	Complexity Complexity `json:"complexity,omitempty"`
	Tier       Tier       `json:"modelTier,omitempty"`
	Strategy   Strategy   `json:"testStrategy,omitempty"`
}

// Status is where a story stands.
type Status string

// The statuses. Decomposed appears only in plans: such a story is done when its children are.
const (
	Pending    Status = "pending"
	InProgress Status = "in-progress"
	Paused     Status = "paused"
	Passed     Status = "passed"
	Failed     Status = "failed"
	Skipped    Status = "skipped"
	Blocked    Status = "blocked"
	Decomposed Status = "decomposed"
)

// Complexity is an estimate of how hard a story is.
type Complexity string

// The complexities, easiest first.
const (
	Simple  Complexity = "simple"
	Medium  Complexity = "medium"
	Complex Complexity = "complex"
	Expert  Complexity = "expert"
)

// Tier names a class of model. Settings may define more than the three built in.
type Tier string

// The built-in tiers, cheapest first.
const (
	Fast     Tier = "fast"
	Balanced Tier = "balanced"
	Powerful Tier = "powerful"
)

// Strategy says which agents write a story's tests, and when.
type Strategy string

// The test strategies.
const (
	TDDSimple        Strategy = "tdd-simple"
	TestAfter        Strategy = "test-after"
	ThreeSession     Strategy = "three-session-tdd"
	ThreeSessionLite Strategy = "three-session-tdd-lite"
	NoTest           Strategy = "no-test"
)
