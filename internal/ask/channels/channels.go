// Package channels builds the cascade's channels from the settings.
package channels

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"naxos/internal/ask"
	"naxos/internal/ask/auto"
	"naxos/internal/ask/slack"
	"naxos/internal/ask/telegram"
	"naxos/internal/ask/terminal"
	"naxos/internal/ask/webhook"
	"naxos/internal/ask/wire"
	"naxos/internal/config"
	"naxos/internal/store"
)

// Deps are what the channels need from a run. All are required, but for Stdin, Console and Screen.
type Deps struct {
	Store *store.Store
	// StateDir is naxos's folder in the user's state folder, which all their repositories share.
	StateDir string
	// Status gives the run's state in a few lines, for `/status`.
	Status func() string
	Decide auto.Call
	// Stdin and Console are nil unless a person is at the terminal.
	Stdin   io.Reader
	Console *terminal.Console
	// Screen is set in their place where the terminal view shows the questions.
	Screen bool
}

// Open checks the channels' settings and gives the channels in order. It touches nothing: cascade.Start claims them.
func Open(settings config.Interaction, deps Deps) ([]ask.Channel, error) {
	b := builder{Deps: deps, bots: map[config.Secret]*telegram.Bot{}, apps: map[config.Secret]*slack.App{}, ports: map[int]*webhook.Listener{}}
	var all []ask.Channel
	attended := deps.Console != nil || deps.Screen
	for _, s := range settings.Channels {
		if s.Type == config.CLI && !attended {
			continue
		}
		channel, err := b.build(s)
		if err != nil {
			return nil, fmt.Errorf("interaction channel %s: %w", s.Type, err)
		}
		if !slices.ContainsFunc(all, func(c ask.Channel) bool { return c.Type == channel.Type && c.Address == channel.Address }) {
			all = append(all, channel)
		}
	}
	if !attended || slices.ContainsFunc(all, func(c ask.Channel) bool { return c.Terminal }) {
		return all, nil
	}
	cli, err := b.build(config.Channel{Type: config.CLI})
	cli.Aside = slices.ContainsFunc(all, func(c ask.Channel) bool { return c.Carrier != nil })
	return append(all, cli), err
}

// builder gives the channels that name one bot, app or port one listener.
type builder struct {
	Deps
	bots  map[config.Secret]*telegram.Bot
	apps  map[config.Secret]*slack.App
	ports map[int]*webhook.Listener
}

func (b builder) build(s config.Channel) (c ask.Channel, err error) {
	c = ask.Channel{
		Type: string(s.Type), EscalateAfter: s.EscalateAfter.Duration(),
		Secrets: []string{string(s.BotToken), string(s.AppToken), string(s.Secret)},
	}
	switch s.Type {
	case config.CLI:
		if c.Terminal, c.Carrier, c.Listener = true, (terminal.Screen{}), (terminal.Screen{}); !b.Screen {
			prompt := terminal.New(b.Stdin, b.Console, b.Store)
			c.Carrier, c.Listener = prompt, prompt
		}
	case config.Auto:
		c.Address, c.Decider = string(s.Model), auto.Decider{Settings: s, Call: b.Decide}
	case config.Telegram:
		bot := shared(b.bots, s.BotToken, func() *telegram.Bot { return telegram.New(s, b.Store, b.StateDir, b.Status) })
		c.Address, c.Listener = wire.Fingerprint(string(s.BotToken), s.ChatID), bot
		c.Carrier, err = bot.Chat(s)
	case config.Slack:
		app := shared(b.apps, s.AppToken, func() *slack.App { return slack.New(s, b.Store, b.StateDir, b.Status) })
		c.Address, c.Listener = wire.Fingerprint(string(s.BotToken), s.Channel), app
		c.Carrier, err = app.Room(s)
	case config.Webhook:
		listener := shared(b.ports, s.CallbackPort, func() *webhook.Listener { return webhook.New(s.CallbackPort, b.Store, b.StateDir) })
		// A question is posted again once its callbackUrl would differ, which with any free port is in every run.
		port := strconv.Itoa(s.CallbackPort)
		if s.CallbackPort == 0 {
			port = rand.Text()
		}
		c.Address, c.Listener = wire.Fingerprint(s.URL, s.CallbackURL, port, strconv.FormatBool(s.Secret == "")), listener
		c.Carrier, err = listener.Endpoint(s)
	default:
		err = errors.New("the type must be cli, telegram, slack, webhook or auto")
	}
	return c, err
}

func shared[K comparable, V any](made map[K]*V, key K, create func() *V) *V {
	if made[key] == nil {
		made[key] = create()
	}
	return made[key]
}
