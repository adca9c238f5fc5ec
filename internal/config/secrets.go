package config

import (
	"maps"
	"slices"
	"strings"
)

// variables names, for each key, the variables that may give its value. The first that is set wins.
type variables map[string][]string

var (
	channelVariables = map[ChannelType]variables{
		Telegram: {"botToken": {"NAX_TELEGRAM_TOKEN", "TELEGRAM_BOT_TOKEN"}, "chatId": {"NAX_TELEGRAM_CHAT_ID"}},
		Slack:    {"botToken": {"NAX_SLACK_BOT_TOKEN"}, "appToken": {"NAX_SLACK_APP_TOKEN"}},
		Webhook:  {"secret": {"NAX_WEBHOOK_SECRET"}},
	}
	temporalVariables = variables{"apiKey": {"NAX_TEMPORAL_API_KEY", "TEMPORAL_API_KEY"}}
	secretKeys        = []string{"botToken", "appToken", "secret", "apiKey"}
)

// SecretVariables names the variables that may hold a secret, to keep from agents and checks.
func SecretVariables() []string {
	var names []string
	for _, byKey := range append(slices.Collect(maps.Values(channelVariables)), temporalVariables) {
		for _, key := range secretKeys {
			names = append(names, byKey[key]...)
		}
	}
	slices.Sort(names)
	return names
}

// Secrets gives the values to redact: every secret in the files read and in the environment, in use or not.
func (l *Loaded) Secrets() []string { return l.secrets }

// SecretFiles gives the paths of the files that hold a secret, to hide from agents and checks.
func (l *Loaded) SecretFiles() []string { return l.secretFiles }

// holders gives the objects in a file that may hold a secret, with the variables that could hold it instead.
func holders(n *node, plugin ChannelType) map[*node]variables {
	if own := n.get("interaction.plugin").text(); own != "" {
		plugin = ChannelType(own)
	}
	found := map[*node]variables{n.get("temporal"): temporalVariables, n.get("interaction.config"): channelVariables[plugin]}
	for _, channel := range n.get("interaction.channels").list() {
		found[channel] = channelVariables[ChannelType(channel.get("type").text())]
	}
	return found
}

// dropPlaceholders takes out of a file the values that only stand for one: blanks, the mask that `naxos config`
// prints, and references to the variable that is read anyway.
func (r *report) dropPlaceholders(n *node) {
	for holder := range holders(n, "") {
		for _, key := range append(slices.Clone(secretKeys), "chatId") {
			value := holder.field(key)
			if !value.is(text) {
				continue
			}
			name, isReference := strings.CutPrefix(value.scalar, "$")
			name = strings.Trim(name, "{}")
			isReference = isReference && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == ""
			if known := variablesFor(key); isReference && !slices.Contains(known, name) {
				r.refuse(value.at, "names a variable, which is not expanded; remove it and set %s", strings.Join(known, " or "))
			}
			if isReference || value.scalar == "" || value.scalar == mask {
				holder.take(key)
			}
		}
	}
}

// variablesFor names the variables for a key, whatever holds it.
func variablesFor(key string) []string {
	return slices.Concat(channelVariables[Telegram][key], channelVariables[Slack][key], channelVariables[Webhook][key], temporalVariables[key])
}

// fillFromEnv fills in the keys that the object at path lacks.
func (l *loader) fillFromEnv(n *node, byKey variables, path ...string) {
	for key, names := range byKey {
		for _, name := range names {
			if value := l.getenv(name); value != "" {
				n.fill(newText(value, place{key: name}), append(slices.Clone(path), key)...)
			}
		}
	}
}

// guardSecrets notes every secret and its file, and refuses those that git tracks. Plugin is the type in force for
// an interaction.config whose own file names none.
func (l *loader) guardSecrets(plugin ChannelType) {
	found := map[string]bool{}
	for _, name := range SecretVariables() {
		found[l.getenv(name)] = true
	}
	for _, f := range l.layers {
		for holder, byKey := range holders(f.content, plugin) {
			for _, key := range secretKeys {
				secret := holder.field(key)
				if !secret.is(text) {
					continue
				}
				found[secret.scalar] = true
				if !slices.Contains(l.loaded.secretFiles, f.path) {
					l.loaded.secretFiles = append(l.loaded.secretFiles, f.path)
				}
				if f.tracked() {
					l.refuse(secret.at, "is a secret in a file that git tracks; remove it, set %s instead, and replace it if it was ever pushed",
						slices.Concat(byKey[key], variablesFor(key))[0])
				}
			}
		}
	}
	delete(found, "")
	l.loaded.secrets = slices.Sorted(maps.Keys(found))
}
