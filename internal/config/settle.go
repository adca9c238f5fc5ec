package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"naxos/internal/plan"
	"naxos/internal/policy"
)

var builtInTiers = []string{string(plan.Fast), string(plan.Balanced), string(plan.Powerful)}

// settle checks what only the merged files can show, and turns them into Settings.
func (l *loader) settle(merged *node) *Settings {
	n := merge(nil, merged)
	applySwitches(n)
	l.checkAgents(n)
	l.checkTiers(n)

	s := Default()
	if len(l.refusals) > 0 {
		return s
	}
	l.loaded.written[s] = n
	if err := s.decode(n); err != nil {
		l.failures = append(l.failures, fmt.Errorf("read the settings: %w", err))
	}
	return s
}

// decode lays n over s. Triggers and channels go one by one, since encoding/json would drop their defaults.
func (s *Settings) decode(n *node) error {
	rest := *n
	rest.fields = maps.Clone(n.fields)
	asking := rest.take("interaction")
	err := cmp.Or(rest.decode(s), asking.get("defaults").decode(&s.Interaction.Defaults))
	for name, trigger := range s.Interaction.Triggers {
		trigger.Timeout = s.Interaction.Defaults.Timeout
		err = cmp.Or(err, asking.get("triggers").field(string(name)).decode(&trigger))
		s.Interaction.Triggers[name] = trigger
	}
	for _, written := range asking.get("channels").list() {
		channel := defaultChannel(ChannelType(written.get("type").text()))
		err = cmp.Or(err, written.decode(&channel))
		s.Interaction.Channels = append(s.Interaction.Channels, channel)
	}
	return err
}

func (r *report) refuseUnsafeTriggers(n *node) {
	for name, trigger := range n.get("interaction.triggers").members() {
		if !policy.Trigger(name).NeedsPerson() {
			continue
		}
		if fallback := trigger.get("fallback"); fallback.text() == string(policy.FallbackContinue) {
			r.refuse(fallback.at, `cannot be "continue", since only a person may answer %s; use skip, escalate or abort`, name)
		}
		if approve := trigger.get("autoApprove"); approve.isTrue() {
			r.refuse(approve.at, "cannot be true, since only a person may answer %s; remove it", name)
		}
	}
}

// checkAgents completes each agent's definition, and sees that every agent named is defined.
func (r *report) checkAgents(n *node) {
	known := slices.Clone(builtInAgents)
	for name, agent := range n.get("agents").members() {
		if slices.Contains(builtInAgents, name) {
			agent.fill(newText(name, agent.at), "type")
		} else {
			known = append(known, name)
		}
		switch protocol := agent.get("type"); {
		case agent.is(refused) || protocol.is(refused):
		case protocol == nil:
			r.refuse(agent.at, `lacks "type": use "acp" for a program that speaks the Agent Client Protocol, else "command"`)
		case slices.Contains(builtInAgents, protocol.text()):
			agent.fill(&node{kind: list, items: []*node{protocol}, at: agent.at}, "command")
		case agent.get("command") == nil:
			r.refuse(agent.at, `lacks "command": give the program and its arguments, such as ["sh", "agent.sh"]`)
		}
	}

	named := []*node{n.get("agent.default")}
	for _, key := range []string{"agent.roles", "agent.tiers"} {
		for _, name := range n.get(key).members() {
			named = append(named, name)
		}
	}
	if n.get("agent.fallback.enabled").isTrue() {
		for _, names := range n.get("agent.fallback.map").members() {
			named = append(named, names.list()...)
		}
	}
	for _, name := range named {
		r.checkName(name, known, "define it under agents")
	}
}

// checkTiers sees that every tier named is built in, on the ladder, or given a model or an agent.
func (r *report) checkTiers(n *node) {
	known := map[string]bool{}
	for _, tier := range builtInTiers {
		known[tier] = true
	}
	for _, rung := range n.get("autoMode.escalation.tierOrder").list() {
		known[rung.get("tier").text()] = true
	}
	for _, byTier := range n.get("models").members() {
		for tier := range byTier.members() {
			known[tier] = true
		}
	}
	for tier := range n.get("agent.tiers").members() {
		known[tier] = true
	}
	delete(known, "")
	tiers := slices.Sorted(maps.Keys(known))

	var visit func(*node, *shape)
	visit = func(n *node, s *shape) {
		if s == nil {
			return
		}
		if s.tier {
			r.checkName(n, tiers, "give it a model under models.<agent>")
		}
		for key, value := range n.fields {
			visit(value, cmp.Or(s.item, s.field(key)))
		}
		for _, item := range n.items {
			visit(item, s.item)
		}
	}
	if len(n.fields) > 0 {
		visit(n, fileShape())
	}
}

// checkName refuses a name that is not known, and gives one that is its defined letter case.
func (r *report) checkName(name *node, known []string, fix string) {
	if !name.is(text) || slices.Contains(known, name.scalar) {
		return
	}
	if i := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, name.scalar) }); i >= 0 {
		name.scalar = known[i]
		return
	}
	if len(r.refusals) > mostRemarks {
		return
	}
	hint := "; use one of " + strings.Join(known[:min(len(known), 20)], ", ") + ", or " + fix
	r.refuse(name.at, "names %.60q, which is not defined%s", name.scalar, cmp.Or(didYouMean(nearest(name.scalar, known)), hint))
}
