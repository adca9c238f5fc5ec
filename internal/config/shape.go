package config

import (
	"errors"
	"maps"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"naxos/internal/money"
	"naxos/internal/plan"
	"naxos/internal/policy"
)

// shape says what a file may hold at one place. It is read off a Go type and these tags:
//
//	jsonschema  what the key means
//	min, max    a number's range; by default from 0
//	words       the only texts allowed
//	for         the channel types that have the key
//	is, keys    the traits of a value, and of a map's keys: see trait
type shape struct {
	name, doc string
	kind      kind
	fields    []*shape // of an object with fixed keys
	key, item *shape   // of a map; a list has only item
	also      []spelling

	words    []string
	tidy     func(string) (string, error)
	min, max float64
	channels []string

	whole, positive, filled, required, rootOnly, command, secret, tier bool
}

// spelling is another way to write a value, and how it becomes the usual one. A nil convert leaves that for later.
type spelling struct {
	shape   *shape
	convert func(*node) *node
}

func shapeFor[T any]() *shape { return shapeOf(reflect.TypeFor[T]()) }

func shapeOf(t reflect.Type) *shape {
	s := &shape{words: wordsOf(t), max: 1e12} // in milliseconds, still a time.Duration
	switch t.Kind() {
	case reflect.Pointer:
		return shapeOf(t.Elem())
	case reflect.Struct:
		s.kind = object
		for field := range t.Fields() {
			s.fields = append(s.fields, shapeOfField(field))
		}
	case reflect.Map:
		s.kind, s.key, s.item = object, shapeOf(t.Key()), shapeOf(t.Elem())
	case reflect.Slice:
		s.kind, s.item = list, shapeOf(t.Elem())
	case reflect.String:
		s.kind = text
	case reflect.Bool:
		s.kind = boolean
	default:
		s.kind, s.whole = number, t.Kind() != reflect.Float64
	}
	s.refine(t)
	return s
}

func shapeOfField(field reflect.StructField) *shape {
	s, tag := shapeOf(field.Type), field.Tag
	s.name, _, _ = strings.Cut(tag.Get("json"), ",")
	s.doc, s.channels = tag.Get("jsonschema"), strings.Fields(tag.Get("for"))
	if words := tag.Get("words"); words != "" {
		s.leaf().words = strings.Fields(words)
	}
	for name, bound := range map[string]*float64{"min": &s.min, "max": &s.max} {
		if value := tag.Get(name); value != "" {
			*bound, _ = strconv.ParseFloat(value, 64)
		}
	}
	for trait := range strings.FieldsFuncSeq(tag.Get("is"), func(r rune) bool { return r == ',' }) {
		s.trait(trait)
	}
	if trait := tag.Get("keys"); trait != "" {
		s.key.trait(trait)
	}
	return s
}

// refine adds what a type means wherever it stands, also for the types of other packages, which carry no tags.
func (s *shape) refine(t reflect.Type) {
	switch t {
	case reflect.TypeFor[Seconds]():
		s.positive, s.max = true, 1e9
	case reflect.TypeFor[Secret]():
		s.secret, s.tidy = true, func(v string) (string, error) { return strings.TrimSpace(v), nil }
	case reflect.TypeFor[plan.Tier]():
		s.tier, s.filled = true, true
		s.tidy = func(v string) (string, error) { return strings.ToLower(strings.TrimSpace(v)), nil }
	case reflect.TypeFor[policy.Rung]():
		tier, attempts := s.find("tier"), s.find("attempts")
		tier.required, tier.tier, tier.doc = true, false, "A built-in tier, or a name of your own."
		attempts.required, attempts.min, attempts.doc = true, 1, "Attempts at this tier."
	case reflect.TypeFor[money.Price]():
		for name, tokens := range map[string]string{"input": "input", "output": "output", "cacheRead": "cached", "cacheWrite": "newly cached"} {
			s.find(name).doc = "Dollars per million " + tokens + " tokens."
		}
	}
}

func wordsOf(t reflect.Type) []string {
	switch t {
	case reflect.TypeFor[AgentType]():
		return append(slices.Clone(builtInAgents), words(ACP, Command)...)
	case reflect.TypeFor[ChannelType]():
		return words(CLI, Telegram, Slack, Webhook, Auto)
	case reflect.TypeFor[HookEvent]():
		return words(hookEvents...)
	case reflect.TypeFor[PluginKind]():
		return words(RouterPlugin, ReviewerPlugin, ContextPlugin, ReporterPlugin, OptimizerPlugin)
	case reflect.TypeFor[RoutingStrategy]():
		return words(RouteByKeyword, RouteByModel, RouteAdaptive, RouteManually)
	case reflect.TypeFor[plan.Complexity]():
		return words(plan.Simple, plan.Medium, plan.Complex, plan.Expert)
	case reflect.TypeFor[plan.Strategy]():
		return words(plan.TDDSimple, plan.TestAfter, plan.ThreeSession, plan.ThreeSessionLite, plan.NoTest)
	case reflect.TypeFor[policy.Fallback]():
		return words(policy.FallbackContinue, policy.FallbackSkip, policy.FallbackEscalate, policy.FallbackAbort)
	case reflect.TypeFor[policy.Role]():
		return words(policy.Roles...)
	case reflect.TypeFor[policy.Trigger]():
		return words(slices.Sorted(maps.Keys(policy.Triggers))...)
	}
	return nil
}

var builtInAgents = []string{string(Claude), string(Codex), string(Gemini), string(OpenCode)}

func words[T ~string](values ...T) []string {
	all := make([]string, len(values))
	for i, value := range values {
		all[i] = string(value)
	}
	return all
}

// trait applies one word of an is tag. Those about text reach through lists and maps to the texts in them.
func (s *shape) trait(name string) {
	switch leaf := s.leaf(); name {
	case "required":
		s.required = true
	case "root": // it has no effect in a package's file
		s.rootOnly = true
	case "filled": // not empty
		s.filled = true
	case "positive":
		s.positive = true
	case "argv":
		s.filled, s.command = true, true
	case "command": // a shell command, a list of them, or null for none
		s.command = true
		s.also = append(s.also, spelling{shapeFor[[]string](), joinCommands})
	case "list": // one item may stand for a list of one
		holder := s
		if s.kind != list {
			holder = s.item
		}
		holder.also = append(holder.also, spelling{leaf, func(n *node) *node { return &node{kind: list, items: []*node{n}, at: n.at} }})
	case "numeric": // a whole number may stand for its digits
		digits := &shape{kind: number, whole: true, min: -1 << 53, max: 1 << 53}
		leaf.also = append(leaf.also, spelling{digits, func(n *node) *node { return newText(n.scalar, n.at) }})
	case "agent":
		leaf.filled, leaf.tidy = true, tidyAgent
	case "glob":
		leaf.tidy = allow(doublestar.ValidatePattern, "is not a file pattern; close its brackets and braces")
	case "inside":
		leaf.tidy = allow(filepath.IsLocal, "must be a relative path that stays inside the project")
	case "beside": // relative to .nax
		inside := func(v string) bool { return !filepath.IsAbs(v) && filepath.IsLocal(filepath.Join(".nax", v)) }
		leaf.tidy = allow(inside, "must be a path from .nax that stays inside the project")
	case "url":
		leaf.tidy = allow(isWebAddress, "must be an address that starts with https:// or http://")
	case "variable":
		leaf.tidy = allow(func(v string) bool { return v != "" && !strings.ContainsAny(v, "= \x00") }, "cannot be a variable's name")
	default:
		panic("config: unknown trait " + name)
	}
}

func allow(valid func(string) bool, otherwise string) func(string) (string, error) {
	return func(v string) (string, error) {
		if v = strings.TrimSpace(v); !valid(v) {
			return "", errors.New(otherwise)
		}
		return v, nil
	}
}

func isWebAddress(v string) bool {
	u, err := url.Parse(v)
	return v == "" || err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http")
}

func tidyAgent(name string) (string, error) {
	if builtIn, ok := matchWord(name, builtInAgents); ok {
		return builtIn, nil
	}
	return strings.TrimSpace(name), nil
}

// joinCommands makes one command that stops at the first failure. A subshell keeps each one's operators and
// change of folder to itself.
func joinCommands(n *node) *node {
	var commands []string
	for _, item := range n.items {
		command := strings.TrimSpace(item.text())
		if len(n.items) > 1 && (strings.ContainsAny(command, ";&|#\n") || strings.HasPrefix(command, "cd ")) {
			command = "(" + command + "\n)"
		}
		if command != "" {
			commands = append(commands, command)
		}
	}
	return newText(strings.Join(commands, " && "), n.at)
}

func (s *shape) leaf() *shape {
	for s.item != nil {
		s = s.item
	}
	return s
}

// find follows a dotted path of fixed keys, in any letter case.
func (s *shape) find(path string) *shape {
	for name := range strings.SplitSeq(path, ".") {
		if s = s.field(name); s == nil {
			return nil
		}
	}
	return s
}

func (s *shape) field(name string) *shape {
	for _, field := range s.fields {
		if strings.EqualFold(field.name, name) {
			return field
		}
	}
	return nil
}

// graft adds the keys of more to s, at any depth.
func (s *shape) graft(more *shape) {
	for _, field := range more.fields {
		if own := s.field(field.name); own != nil {
			own.leaf().graft(field.leaf())
		} else {
			s.fields = append(s.fields, field)
		}
	}
}
