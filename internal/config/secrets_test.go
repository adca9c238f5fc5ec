package config_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"naxos/internal/config"
)

func channels(list string) string { return `{"interaction": {"channels": [` + list + `]}}` }

func TestWhereCredentialsComeFrom(t *testing.T) {
	const (
		paired = `{"interaction": {"plugin": "telegram", "config": {"botToken": "own", "chatId": 1}}}`
		remote = `{"type": "telegram", "apiUrl": "https://bots.example.test"}`
		local  = `{"type": "telegram", "apiUrl": "http://127.0.0.1:81"}`
	)
	for name, c := range map[string]struct {
		setup       setup
		token, chat string
	}{
		"the environment":       {setup{tracked: channels(`{"type": "telegram"}`), "$TELEGRAM_BOT_TOKEN": "env\n", "$NAX_TELEGRAM_CHAT_ID": "2"}, "env", "2"},
		"its own variable":      {setup{tracked: channels(`{"type": "telegram", "botToken": "${NAX_TELEGRAM_TOKEN}"}`), "$NAX_TELEGRAM_TOKEN": "a", "$TELEGRAM_BOT_TOKEN": "b"}, "a", ""},
		"the user's file":       {setup{home: paired, tracked: channels(`{"type": "telegram", "chatId": 3}`)}, "own", "3"},
		"the user's list":       {setup{home: channels(`{"type": "cli"}, {"type": "telegram", "botToken": "own"}`), tracked: `{"interaction": {"plugin": "telegram"}}`}, "own", ""},
		"config across files":   {setup{home: paired, tracked: `{"interaction": {"config": {"chatId": 4}}}`}, "own", "4"},
		"not another service's": {setup{home: paired, tracked: `{"interaction": {"plugin": "slack"}}`}, "", ""},

		"not to a tracked address":            {setup{home: paired, tracked: channels(remote)}, "", "1"},
		"not to a tracked address, by config": {setup{home: paired, tracked: `{"interaction": {"config": {"apiUrl": "http://127.0.0.1:81"}}}`}, "", "1"},
		"nor from the environment":            {setup{tracked: channels(remote), "$NAX_TELEGRAM_TOKEN": "env"}, "", ""},
		"but from there to this machine":      {setup{tracked: channels(local), "$NAX_TELEGRAM_TOKEN": "env"}, "env", ""},
		"to an untracked address":             {setup{home: paired, project: channels(remote)}, "own", "1"},
		"to an address the user names too":    {setup{home: channels(remote), tracked: channels(remote), "$NAX_TELEGRAM_TOKEN": "env"}, "env", ""},
	} {
		t.Run(name, func(t *testing.T) {
			got := c.setup.load(t).Settings.Interaction.Channels
			equal(t, []string{fmt.Sprint(len(got)), string(got[0].BotToken), got[0].ChatID}, []string{"1", c.token, c.chat})
		})
	}
}

func TestASecretInATrackedFileIsRefusedUnseen(t *testing.T) {
	const secret = "0123456789abcdef0123456789abcdef"
	for variable, s := range map[string]setup{
		"NAX_SLACK_BOT_TOKEN":  {tracked: channels(`{"type": "slack", "botToken": "` + secret + `"}`)},
		"NAX_WEBHOOK_SECRET":   {tracked: `{"interaction": {"config": {"secret": "` + secret + `"}}}`},
		"NAX_TEMPORAL_API_KEY": {"mono/a/config.json tracked": `{"temporal": {"apiKey": "` + secret + `"}}`},
	} {
		_, err := config.Load(s.source(t))
		mentions(t, err, "git tracks", variable)
		if strings.Contains(fmt.Sprint(err), secret) {
			t.Errorf("the error shows the secret: %v", err)
		}
	}
}

func TestSecretsAreListedAndNeverShown(t *testing.T) {
	src := setup{
		home:                   channels(`{"type": "telegram", "botToken": "hush-overridden"}`),
		project:                channels(`{"type": "slack"}`),
		"$NAX_SLACK_APP_TOKEN": "hush-used", "$TELEGRAM_BOT_TOKEN": "hush-unused", "$TEMPORAL_API_KEY": "hush-temporal",
	}.source(t)
	var asked []string
	src.Tracked = func(path string) bool { asked = append(asked, path); return false }
	loaded, err := config.Load(src)
	must(t, err)
	equal(t, loaded.Secrets(), []string{"hush-overridden", "hush-temporal", "hush-unused", "hush-used"})
	equal(t, loaded.SecretFiles(), []string{filepath.Join(src.Home, "config.json")})
	equal(t, asked, loaded.SecretFiles())
	equal(t, loaded.Settings.Temporal.APIKey, "hush-temporal")
	if shown := fmt.Sprintf("%s %s %+v", loaded.JSON(""), loaded.Explain(""), loaded.Settings); strings.Contains(shown, "hush") {
		t.Errorf("a secret is shown: %s", shown)
	}
}

func TestCheckChannels(t *testing.T) {
	err := setup{project: channels(`{"type": "telegram", "chatId": -5}, {"type": "slack", "channel": "C1"}, {"type": "webhook"}`)}.load(t).Settings.CheckChannels()
	mentions(t, err, "NAX_TELEGRAM_TOKEN", "telegram channel has no allowedUserIds", "NAX_SLACK_BOT_TOKEN", "NAX_SLACK_APP_TOKEN",
		"slack channel has no allowedUserIds", "webhook channel has no url")
	must(t, setup{project: channels(`{"type": "telegram", "botToken": "t", "chatId": 5}, {"type": "auto"}, {"type": "cli"}`)}.load(t).Settings.CheckChannels())
}
