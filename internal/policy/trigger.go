package policy

// Trigger is a reason to ask a person.
type Trigger string

// The triggers. Hook marks a question that a lifecycle hook asks; it has no settings of its own.
const (
	SecurityReview Trigger = "security-review"
	CostExceeded   Trigger = "cost-exceeded"
	MergeConflict  Trigger = "merge-conflict"
	HumanReview    Trigger = "human-review"
	PreMerge       Trigger = "pre-merge"
	MaxRetries     Trigger = "max-retries"
	CostWarning    Trigger = "cost-warning"
	StoryOversized Trigger = "story-oversized"
	StoryAmbiguity Trigger = "story-ambiguity"
	ReviewGate     Trigger = "review-gate"
	Hook           Trigger = "hook"
)

// Safety is how much harm a wrong answer can do.
type Safety string

// The safety levels.
const (
	Red    Safety = "red"
	Yellow Safety = "yellow"
	Green  Safety = "green"
)

// Fallback is what happens when a question times out.
type Fallback string

// The fallbacks.
const (
	FallbackContinue Fallback = "continue"
	FallbackSkip     Fallback = "skip"
	FallbackEscalate Fallback = "escalate"
	FallbackAbort    Fallback = "abort"
)

// TriggerDefaults is how a trigger behaves unless the settings say otherwise.
type TriggerDefaults struct {
	Safety   Safety
	Enabled  bool
	Fallback Fallback
}

// Triggers holds the ten triggers that settings may name.
var Triggers = map[Trigger]TriggerDefaults{
	SecurityReview: {Red, true, FallbackAbort},
	CostExceeded:   {Red, true, FallbackAbort},
	MergeConflict:  {Red, true, FallbackAbort},
	HumanReview:    {Yellow, true, FallbackSkip},
	PreMerge:       {Yellow, false, FallbackEscalate},
	MaxRetries:     {Yellow, false, FallbackSkip},
	CostWarning:    {Yellow, false, FallbackContinue},
	StoryOversized: {Yellow, false, FallbackContinue},
	StoryAmbiguity: {Green, true, FallbackContinue},
	ReviewGate:     {Green, false, FallbackContinue},
}

// NeedsPerson reports whether only a person may let the question's subject through: no model, and no timeout.
func (t Trigger) NeedsPerson() bool { return Triggers[t].Safety == Red || t == HumanReview }

// Action is what an answer tells the run to do.
type Action string

// The actions. Continue is what the fallback of that name records: nobody can send it.
const (
	Approve  Action = "approve"
	Reject   Action = "reject"
	Choose   Action = "choose"
	Input    Action = "input"
	Skip     Action = "skip"
	Abort    Action = "abort"
	Continue Action = "continue"
)
