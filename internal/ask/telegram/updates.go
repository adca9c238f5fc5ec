package telegram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"naxos/internal/ask"
	"naxos/internal/plain"
	"naxos/internal/policy"
)

// handle fails only if the store does, so that the update comes again. What the bot says back is a courtesy.
func (b *Bot) handle(ctx context.Context, update gotgbot.Update) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if press := update.CallbackQuery; press != nil {
		said, err := b.pressed(ctx, press)
		_, _ = b.api.AnswerCallbackQueryWithContext(ctx, press.Id, &gotgbot.AnswerCallbackQueryOpts{Text: plain.Clip(said, 200)})
		return err
	}
	m := update.Message
	if m == nil {
		return nil
	}
	for _, c := range b.chats {
		switch {
		case c.id.Load() != m.Chat.Id:
		case m.MigrateToChatId != 0:
			return c.move(m.MigrateToChatId)
		// An anonymous admin writes as the chat, under a placeholder user.
		case m.From != nil && m.SenderChat == nil && slices.Contains(c.allowed, m.From.Id) && m.Text != "":
			said, err := c.written(m)
			if said != "" {
				_, _ = c.post(ctx, plain.Clip(plain.Text(said), 4000), &gotgbot.SendMessageOpts{ReplyParameters: replyTo(m.MessageId)})
			}
			return err
		}
	}
	return nil
}

func (b *Bot) pressed(ctx context.Context, press *gotgbot.CallbackQuery) (string, error) {
	i := slices.IndexFunc(b.chats, func(c *Chat) bool {
		return slices.Contains(c.allowed, press.From.Id) && (press.Message == nil || press.Message.GetChat().Id == c.id.Load())
	})
	if i < 0 {
		return "You are not allowed to answer this.", nil
	}
	answer, err := ask.Pressed(press.Data, b.store.Question)
	if errors.Is(err, ask.ErrNeedsText) {
		return "Reply with your answer.", b.chats[i].askForText(ctx, answer)
	}
	if err == nil {
		err = b.answer(answer, press.From)
	}
	if err != nil {
		return refusal(err)
	}
	return "Recorded: " + string(answer.Action), nil
}

// askForText opens a reply, which reaches the bot even in a group where it may read nothing else.
func (c *Chat) askForText(ctx context.Context, answer ask.Answer) error {
	q, err := c.bot.store.Question(answer.RequestID)
	if err != nil {
		return err
	}
	if sent, err := c.post(ctx, "Your answer for "+q.Title()+":", &gotgbot.SendMessageOpts{ReplyMarkup: gotgbot.ForceReply{ForceReply: true}}); err == nil {
		return c.topicOf(sent.MessageId).Set(c.bot.store, topic{Question: q.ID, Action: answer.Action})
	}
	return nil
}

// written takes a message from an allowed user, and gives what to say back.
func (c *Chat) written(m *gotgbot.Message) (string, error) {
	const help = "To answer a question, press one of its buttons or reply to it. /status shows the run."
	command, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(m.Text)), "@")
	switch command {
	case "/status":
		return c.bot.status(), nil
	case "/start", "/help":
		return help, nil
	}
	var about topic
	var err error
	c.bot.posts.Find(func() bool {
		about, err = c.subject(m)
		return about.Question != ""
	})
	if err != nil || about.Question == "" && c.id.Load() < 0 { // in a group, people also talk to each other
		return "", err
	}
	if about.Question == "" {
		return help, nil
	}
	answer := ask.Answer{RequestID: about.Question, Action: about.Action, Value: m.Text, Typed: about.Action == ""}
	if err := c.bot.answer(answer, *m.From); err != nil {
		return refusal(err)
	}
	return "", nil
}

// subject finds the question that a message answers. One that is no reply counts only where it can mean nothing
// else: in a private chat, after the only open question, which asks for words.
func (c *Chat) subject(m *gotgbot.Message) (topic, error) {
	if m.ReplyToMessage != nil {
		about, _, err := c.topicOf(m.ReplyToMessage.MessageId).Get(c.bot.store)
		return about, err
	}
	if c.id.Load() < 0 || strings.HasPrefix(m.Text, "/") {
		return topic{}, nil
	}
	open, err := c.bot.store.OpenQuestions("")
	if err != nil || len(open) != 1 {
		return topic{}, err
	}
	if _, takesInput := open[0].Effect(policy.Input); !takesInput {
		return topic{}, nil
	}
	if message, shown, err := c.messageOf(open[0].ID).Get(c.bot.store); !shown || message > m.MessageId {
		return topic{}, err
	}
	return topic{Question: open[0].ID}, nil
}

func (b *Bot) answer(a ask.Answer, from gotgbot.User) error {
	a.RespondedBy, a.Via = fmt.Sprintf("%s (%d)", plain.Line(cmp.Or(from.Username, from.FirstName), 64), from.Id), "telegram"
	return b.store.Answer(a)
}

func refusal(err error) (string, error) {
	text, final := ask.Refusal(err)
	if final {
		return text, nil
	}
	return text, err
}
