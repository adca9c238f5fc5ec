package config

import (
	"runtime"

	"naxos/internal/plan"
	"naxos/internal/policy"
)

// Default gives the settings of a project that has no files.
func Default() *Settings {
	s := &Settings{
		Agent: AgentChoice{Default: string(Claude)},
		AutoMode: AutoMode{
			ComplexityRouting: map[plan.Complexity]plan.Tier{
				plan.Simple: plan.Fast, plan.Medium: plan.Balanced, plan.Complex: plan.Powerful, plan.Expert: plan.Powerful,
			},
			Escalation: Escalation{Enabled: true, TierOrder: []policy.Rung{
				{Tier: plan.Fast, Attempts: 2}, {Tier: plan.Balanced, Attempts: 2}, {Tier: plan.Powerful, Attempts: 2},
			}},
		},
		Routing: Routing{Strategy: RouteByKeyword},
		Execution: Execution{
			SessionTimeoutSeconds: 3600, VerificationTimeoutSeconds: 600,
			MaxParallelSessions: 4, MaxParallelChecks: runtime.NumCPU(),
		},
		Quality:      Quality{Shell: "/bin/sh"},
		Review:       Review{Model: plan.Balanced},
		Acceptance:   Acceptance{Enabled: true, MaxRetries: 2, Model: plan.Balanced},
		Plan:         Planning{Model: plan.Balanced},
		Constitution: Constitution{Enabled: true, Path: "constitution.md", MaxTokens: 2000},
		Context:      Context{MaxTokens: 8000},
		Precheck:     Precheck{SizeGate{Enabled: true, MaxAcCount: 10, MaxDescriptionLength: 3000, MaxBulletPoints: 12}},
		Sandbox:      Sandbox{Enabled: true},
		Interaction:  Interaction{Triggers: map[policy.Trigger]Trigger{}},
		Temporal:     Temporal{Namespace: "default", TaskQueue: "naxos", HeartbeatTimeoutSeconds: 20},
	}
	s.Routing.LLM.Model = plan.Fast
	s.Interaction.Defaults.Fallback = policy.FallbackEscalate
	for name, usual := range policy.Triggers {
		s.Interaction.Triggers[name] = Trigger{Enabled: usual.Enabled, Fallback: usual.Fallback}
	}
	return s
}

func defaultChannel(kind ChannelType) Channel {
	switch kind {
	case Webhook:
		return Channel{Type: kind, CallbackPort: 8765, MaxPayloadBytes: 1 << 20}
	case Auto:
		return Channel{Type: kind, Model: plan.Fast, ConfidenceThreshold: 0.7}
	default:
		return Channel{Type: kind}
	}
}
