package config

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

// minSecretLength is the shortest webhook secret, in characters.
const minSecretLength = 32

// resolveChannels leaves in root the list of channels in force, each completed from the user's own files and
// then from the environment.
func (l *loader) resolveChannels(root *node) {
	channels := l.channelsIn(root)
	if channels == nil {
		if config := root.get("interaction.config"); config != nil && len(config.fields) > 0 && !config.at.file.usersOwn {
			l.ignore(config.at, "interaction.plugin is not set")
		}
		return
	}
	var own *node
	for _, f := range l.layers {
		if f.usersOwn {
			own = merge(own, f.content)
		}
	}
	for _, channel := range channels.list() {
		kind := ChannelType(channel.get("type").text())
		if kind == "" {
			continue
		}
		if !channel.get("type").at.file.usersOwn {
			for key, value := range ownChannel(own, kind).members() {
				if key != "escalateAfter" {
					channel.fill(value, key)
				}
			}
		}
		l.dropForeignKeys(channel, kind)
		l.fillFromEnv(channel, channelVariables[kind])
		l.withholdTokens(channel, ownChannel(own, kind))
		if secret := channel.get("secret"); secret.is(text) && utf8.RuneCountInString(secret.scalar) < minSecretLength {
			l.refuse(secret.at, "is too short: a webhook secret needs %d characters or more; make one with `openssl rand -hex 32`", minSecretLength)
		}
	}
	root.take("interaction.channels")
	root.fill(channels, "interaction", "channels")
}

// channelsIn gives interaction.channels, or nax's plugin and config as a list of one: whichever a later file chose.
// It takes config out of n.
func (l *loader) channelsIn(n *node) *node {
	channels, plugin := n.get("interaction.channels"), n.get("interaction.plugin")
	if plugin == nil || channels != nil && slices.Index(l.layers, channels.at.file) >= slices.Index(l.layers, plugin.at.file) {
		if plugin != nil && plugin.at.file == channels.at.file {
			l.ignore(plugin.at, "interaction.channels wins")
		}
		if channels == nil {
			return nil
		}
		if config := n.take("interaction.config"); config != nil && len(config.fields) > 0 && !config.at.file.usersOwn {
			l.ignore(config.at, "interaction.channels wins")
		}
		return channels
	}
	channel := newObject(plugin.at)
	channel.fill(plugin, "type")
	for key, value := range n.take("interaction.config").members() {
		// What an earlier file said of another channel, its token above all, is not meant for this one.
		if earlier := value.at.file.content.get("interaction.plugin"); earlier == nil || earlier.text() == plugin.text() {
			channel.fill(value, key)
		}
	}
	return &node{kind: list, items: []*node{channel}, at: plugin.at}
}

// ownChannel gives what the user's own files say of a type of channel.
func ownChannel(own *node, kind ChannelType) *node {
	for _, channel := range own.get("interaction.channels").list() {
		if channel.get("type").text() == string(kind) {
			return channel
		}
	}
	if own.get("interaction.plugin").text() == string(kind) {
		return own.get("interaction.config")
	}
	return nil
}

// dropForeignKeys takes out the keys that belong to another type of channel.
func (l *loader) dropForeignKeys(channel *node, kind ChannelType) {
	for key, value := range channel.members() {
		if types := fileShape().find("interaction.channels").item.field(key).channels; len(types) > 0 && !slices.Contains(types, string(kind)) {
			delete(channel.fields, key)
			l.ignore(value.at, "only for "+strings.Join(types, " and "))
		}
	}
}

// withholdTokens keeps the user's tokens from an apiUrl that anyone who can commit may have chosen. A token from the
// environment may still go to this machine, which is how a project points at a local server.
func (l *loader) withholdTokens(channel, own *node) {
	api := channel.get("apiUrl")
	if api.text() == "" || api.at.file.usersOwn || api.scalar == own.get("apiUrl").text() {
		return
	}
	for _, key := range []string{"botToken", "appToken"} {
		token := channel.field(key)
		if token == nil || token.at.file == api.at.file || token.at.file == nil && isLoopback(api.scalar) || !api.at.file.tracked() {
			continue
		}
		channel.take(key)
		l.warn("%s: %s is in a file that git tracks, so the %s from %s is not sent there; if you trust the address, set apiUrl in %s too",
			api.at, api.at.key, key, token.at, l.inHome("config.json").name)
	}
}

func isLoopback(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Hostname() == "localhost" || ip.IsLoopback()
}

// CheckChannels says what the channels still lack before a run can use them, a line for each thing.
func (s *Settings) CheckChannels() error {
	var lacks []error
	for _, c := range s.Interaction.Channels {
		need := func(have bool, key, fix string) {
			if have {
				return
			}
			if names := channelVariables[c.Type][key]; names != nil {
				fix = "set " + names[0] + ", or " + fix
			}
			if c.APIURL != "" && strings.HasSuffix(key, "Token") {
				fix += " (your token is not sent to an apiUrl that only a tracked file names)"
			}
			lacks = append(lacks, fmt.Errorf("the %s channel has no %s: %s", c.Type, key, fix))
		}
		const pair, own = "run `naxos init --telegram`", "add it to the channel in ~/.nax/config.json"
		switch c.Type {
		case Telegram:
			need(c.BotToken != "", "botToken", pair)
			need(c.ChatID != "", "chatId", pair)
			group := strings.HasPrefix(c.ChatID, "-") || strings.HasPrefix(c.ChatID, "@")
			need(!group || len(c.AllowedUserIDs) > 0, "allowedUserIds", "its chat is a group, so list the ids of those who may answer")
		case Slack:
			need(c.BotToken != "", "botToken", own)
			need(c.AppToken != "", "appToken", own)
			need(c.Channel != "", "channel", "give the id of the Slack channel to ask in")
			direct := c.Channel == "" || c.Channel[0] == 'D' || c.Channel[0] == 'U'
			need(direct || len(c.AllowedUserIDs) > 0, "allowedUserIds", "list the ids of those who may answer")
		case Webhook:
			need(c.URL != "", "url", "give the address to post questions to")
		case CLI, Auto:
		}
	}
	return errors.Join(lacks...)
}
