package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/term"

	"naxos/internal/ask/telegram"
	"naxos/internal/config"
	"naxos/internal/textfile"
)

// pairTelegram adds a Telegram channel to the user's own settings, which no repository holds.
func (a *app) pairTelegram(ctx context.Context) error {
	if userDir() == "" {
		return errors.New("there is no home folder to keep the token in: set HOME")
	}
	own, err := config.Load(a.ownSource())
	if err != nil {
		return err
	}
	var apiURL string
	for _, c := range own.Settings.Interaction.Channels {
		if c.Type == config.Telegram {
			apiURL = c.APIURL
		}
	}
	token, err := a.botToken()
	if err != nil {
		return err
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	const patience = 15 * time.Minute
	timed, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	chat, user, err := telegram.Pair(timed, token, apiURL, a.stdout)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	file := filepath.Join(userDir(), "config.json")
	if err := saveTelegram(file, token, strconv.FormatInt(chat, 10), strconv.FormatInt(user, 10)); err != nil {
		return err
	}
	say(a.stdout, "Paired. The token is in %s, which only you can read.\n"+
		"Each project asks there now, unless its own settings name other channels.\nNext: naxos run", file)
	return nil
}

// botToken is never an argument, which other users of the machine could read.
func (a *app) botToken() (string, error) {
	if token := cmp.Or(os.Getenv("NAX_TELEGRAM_TOKEN"), os.Getenv("TELEGRAM_BOT_TOKEN")); token != "" {
		return strings.TrimSpace(token), nil
	}
	if !isTerminal(a.stdin) {
		return "", errors.New("there is no terminal to ask for the bot's token: put it in NAX_TELEGRAM_TOKEN")
	}
	_, _ = fmt.Fprint(a.stderr, "In Telegram, send /newbot to @BotFather. Paste the token that it gives you (it stays hidden): ")
	typed, err := term.ReadPassword(int(a.stdin.Fd()))
	say(a.stderr, "")
	return strings.TrimSpace(string(typed)), err
}

// writtenChannel is a channel as the user wrote it, with no defaults and no secret masked.
type writtenChannel map[string]json.RawMessage

func (c writtenChannel) is(kind config.ChannelType) bool {
	for key, value := range c {
		if strings.EqualFold(key, "type") {
			return strings.EqualFold(string(value), jsonString(string(kind)))
		}
	}
	return false
}

func (c writtenChannel) set(key, value string) {
	maps.DeleteFunc(c, func(other string, _ json.RawMessage) bool { return strings.EqualFold(other, key) })
	c[key] = json.RawMessage(value)
}

// saveTelegram keeps the file's other channels. A new one goes before all but auto, or it might never be reached.
func saveTelegram(file, token, chat, user string) error {
	var written struct {
		Interaction struct {
			Channels []writtenChannel
			Plugin   string
			Config   writtenChannel
		}
	}
	text, err := textfile.JSON(file, 1<<20)
	if err == nil {
		err = json.Unmarshal(text, &written)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("read the channels in %s: %w", file, err)
	}
	channels, plugin := written.Interaction.Channels, written.Interaction.Plugin
	if len(channels) == 0 && plugin != "" {
		channels = []writtenChannel{{"type": json.RawMessage(jsonString(plugin))}}
		maps.Copy(channels[0], written.Interaction.Config)
	}
	i := slices.IndexFunc(channels, func(c writtenChannel) bool { return c.is(config.Telegram) })
	if i < 0 {
		for i = 0; i < len(channels) && channels[i].is(config.Auto); {
			i++
		}
		channels = slices.Insert(channels, i, writtenChannel{})
	}
	for key, value := range map[string]string{"type": string(config.Telegram), "botToken": token, "chatId": chat} {
		channels[i].set(key, jsonString(value))
	}
	channels[i].set("allowedUserIds", "["+jsonString(user)+"]")
	list, err := json.Marshal(channels)
	if err != nil {
		return err
	}
	const private = 0o600
	if err := config.Set(file, private, []string{"interaction", "channels"}, list); err != nil || plugin == "" {
		return err
	}
	return errors.Join(config.Set(file, private, []string{"interaction", "plugin"}, json.RawMessage("null")),
		config.Set(file, private, []string{"interaction", "config"}, json.RawMessage("null")))
}
