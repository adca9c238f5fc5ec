package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"naxos/internal/money"
	"naxos/internal/plan"
)

// writtenOnly holds the keys that a file may have and Settings does not, since they are folded into others.
type writtenOnly struct {
	Schema    string    `json:"$schema" jsonschema:"The JSON Schema, for editors."`
	Version   int       `json:"version" jsonschema:"Accepted, as nax writes it."`
	Profile   string    `json:"profile" is:"root" jsonschema:"The profile to use when neither --profile nor NAX_PROFILE names one."`
	CostLimit money.USD `json:"costLimit" is:"root,positive" jsonschema:"Stands in for execution.costLimit."`
	AutoMode  struct {
		DefaultAgent string `json:"defaultAgent" is:"agent" jsonschema:"Stands in for agent.default."`
	} `json:"autoMode"`
	Quality struct {
		RequireLint      bool `json:"requireLint" jsonschema:"False turns the lint command off."`
		RequireTypecheck bool `json:"requireTypecheck" jsonschema:"False turns the typecheck command off."`
	} `json:"quality"`
	Review struct {
		Enabled  bool     `json:"enabled" jsonschema:"False turns review.checks off."`
		Commands Commands `json:"commands" jsonschema:"Fills in what quality.commands lacks in the same file."`
		Semantic struct {
			ModelTier plan.Tier `json:"modelTier" jsonschema:"Stands in for review.model."`
		} `json:"semantic"`
	} `json:"review"`
	Interaction struct {
		Plugin ChannelType `json:"plugin" jsonschema:"The type of the only channel, in place of interaction.channels."`
		Config Channel     `json:"config" jsonschema:"That channel's settings."`
	} `json:"interaction"`
	Plugins []struct {
		Enabled bool `json:"enabled" jsonschema:"False leaves the plugin out."`
	} `json:"plugins"`
}

// naxModel is a model as nax's first generation writes it.
type naxModel struct {
	Model string `json:"model" is:"required,filled"`
}

// naxPin names an agent and a model where a tier would do.
type naxPin struct {
	Agent string `json:"agent" is:"required,agent"`
	Model string `json:"model" is:"required,filled"`
}

// naxPlugin is a TypeScript module, which cannot load here.
type naxPlugin struct {
	Module string `json:"module" is:"required"`
}

// pinnedRoles holds the keys that may be a naxPin, with the role that each is about.
var pinnedRoles = map[string]string{"plan.model": "planner", "acceptance.model": "acceptance-writer", "routing.llm.model": "router"}

// naxStrategies are nax's words for tdd.strategy.
var naxStrategies = map[string]plan.Strategy{
	"auto": "", "strict": plan.ThreeSession, "lite": plan.ThreeSessionLite, "simple": plan.TDDSimple, "off": plan.TestAfter,
}

// naxInteractionKeys are those under interaction that only nax reads. They are no slips, so they only warn.
var naxInteractionKeys = []string{"requireSecret", "naxConfig", "threshold"}

// fileShape is everything that a settings file may hold.
var fileShape = sync.OnceValue(func() *shape {
	s := shapeFor[Settings]()
	s.graft(shapeFor[writtenOnly]())
	accept := func(s, other *shape, convert func(*node) *node) { s.also = append(s.also, spelling{other, convert}) }

	channel := s.find("interaction.config")
	channel.fields = slices.DeleteFunc(channel.fields, func(field *shape) bool { return field.name == "type" })
	accept(s.find("interaction.triggers").item, shapeFor[bool](), func(enabled *node) *node {
		trigger := newObject(enabled.at)
		trigger.fill(enabled, "enabled")
		return trigger
	})

	modelName := func(n *node) *node { return n.field("model") }
	byTier := s.find("models").item
	accept(byTier.item, shapeFor[naxModel](), modelName)
	accept(byTier, byTier.item, nil)
	for key := range pinnedRoles {
		accept(s.find(key), shapeFor[naxPin](), nil)
	}

	accept(s.find("plugins").item, shapeFor[naxPlugin](), nil)
	accept(s.find("execution.smartTestRunner"), shapeFor[bool](), func(n *node) *node { return newObject(n.at) })
	strategy := s.find("tdd.strategy")
	strategy.words = append(slices.Sorted(maps.Keys(naxStrategies)), strategy.words...)
	return s
})

// respell moves one file's keys to where Settings has them, so that a later file overrides an earlier one however
// each spells a setting. Below is the merge of the earlier files.
func (r *report) respell(n, below *node) {
	for from, to := range map[string]string{
		"costLimit": "execution.costLimit", "autoMode.defaultAgent": "agent.default", "review.semantic.modelTier": "review.model",
	} {
		if value := n.take(from); value != nil && !n.fill(value, strings.Split(to, ".")...) {
			r.ignore(value.at, to+" wins")
		}
	}
	for name, command := range n.take("review.commands").members() {
		n.fill(command, "quality", "commands", name)
	}
	if strategy, ok := naxStrategies[n.get("tdd.strategy").text()]; ok {
		n.get("tdd.strategy").scalar = string(strategy)
	}
	for _, trigger := range n.get("interaction.triggers").members() {
		trigger.fill(&node{kind: boolean, scalar: "true", at: trigger.at}, "enabled")
	}

	// Models by tier alone date from when there was one agent, and would mean nothing to another.
	agent := cmp.Or(n.get("agent.default").text(), below.get("agent.default").text(), string(Claude))
	for tier, model := range n.get("models").members() {
		if model.is(text) {
			delete(n.get("models").fields, tier)
			n.fill(model, "models", agent, strings.ToLower(tier))
		}
	}
	for key, role := range pinnedRoles {
		unpin(n, key, role)
	}
	r.dropPlugins(n.get("plugins"))
}

// unpin turns a naxPin into an agent for the role, and a tier. A model's own name becomes a tier of that name.
func unpin(n *node, key, role string) {
	agent, model := n.get(key+".agent"), n.get(key+".model")
	if !agent.is(text) || !model.is(text) {
		return
	}
	tier := strings.ToLower(model.scalar)
	if !slices.Contains(builtInTiers, tier) {
		n.fill(model, "models", agent.scalar, tier)
	}
	n.fill(agent, "agent", "roles", role)
	*n.get(key) = *newText(tier, model.at)
}

func (r *report) dropPlugins(plugins *node) {
	if !plugins.is(list) {
		return
	}
	plugins.items = slices.DeleteFunc(plugins.items, func(plugin *node) bool {
		module := plugin.get("module")
		if module != nil && len(r.warnings) < mostRemarks {
			r.warnOfModule(module.at.String(), module.text())
		}
		return module != nil || plugin.get("enabled").isFalse()
	})
}

func (r *report) warnOfModule(where, module string) {
	r.warn(`%s: the plugin %q is a TypeScript module of nax's and will not run; here a plugin is a program, `+
		`listed under plugins as {"name", "command", "provides"}`, where, module)
}

// applySwitches acts on the keys that turn others off. They work across files, so n is the merged settings.
func applySwitches(n *node) {
	for key, command := range map[string]string{"requireLint": "lint", "requireTypecheck": "typecheck"} {
		if required := n.get("quality." + key); required.isFalse() && n.take("quality.commands."+command) != nil {
			n.fill(newText("", required.at), "quality", "commands", command)
		}
	}
	if checks := n.get("review.checks"); checks != nil {
		off := n.get("review.enabled").isFalse()
		checks.items = slices.DeleteFunc(checks.items, func(check *node) bool {
			return off || check.text() != "semantic" && check.text() != "adversarial"
		})
	}
}
