package telegram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"naxos/internal/ask"
	"naxos/internal/ask/wire"
	"naxos/internal/config"
	"naxos/internal/plain"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// A message has 4096 UTF-16 units. These are in bytes, which are never fewer.
const titleRoom, bodyRoom, guideRoom = 300, 2400, 1200

// Chat is one chat that questions go to.
type Chat struct {
	bot *Bot
	// id changes when a group becomes a supergroup; moved keeps the new one.
	id      atomic.Int64
	moved   store.Fact[int64]
	allowed []int64
}

// topic is what a message of the bot's is about, and so what a reply to it answers.
type topic struct {
	Question string `json:"question"`
	// Action is set where the message asks for that action's value.
	Action policy.Action `json:"action,omitempty"`
}

// Chat adds a chat to the bot.
func (b *Bot) Chat(s config.Channel) (*Chat, error) {
	if err := cmp.Or(checkToken(string(s.BotToken)), wire.CheckURL("apiUrl", cmp.Or(s.APIURL, gotgbot.DefaultAPIURL))); err != nil {
		return nil, err
	}
	id, err := strconv.ParseInt(strings.TrimSpace(s.ChatID), 10, 64)
	if err != nil {
		return nil, errors.New("chatId must be the chat's number: run `naxos init --telegram`, or set NAX_TELEGRAM_CHAT_ID")
	}
	c := &Chat{bot: b, moved: store.Fact[int64]{Scope: "telegram", Key: fmt.Sprintf("moved/%d", id)}}
	for _, text := range s.AllowedUserIDs {
		user, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		if err != nil {
			return nil, fmt.Errorf("allowedUserIds takes users' numbers, not %q", text)
		}
		c.allowed = append(c.allowed, user)
	}
	if len(c.allowed) == 0 {
		if id < 0 {
			return nil, errors.New("allowedUserIds is required in a group, or any member could approve")
		}
		c.allowed = []int64{id} // a private chat has its user's number
	}
	moved, _, err := c.moved.Get(b.store)
	c.id.Store(cmp.Or(moved, id))
	b.chats = append(b.chats, c)
	return c, err
}

// Send posts a request with its buttons, and then its files.
func (c *Chat) Send(ctx context.Context, r ask.Request) (string, error) {
	message, err := c.show(ctx, r)
	if message == 0 {
		return "", err
	}
	for _, file := range r.Files(bodyRoom) {
		if err == nil {
			err = c.attach(ctx, r, message, file)
		}
	}
	return strconv.FormatInt(message, 10), err
}

// show posts the message and records what it is about. Its number is zero if there is nothing to answer.
func (c *Chat) show(ctx context.Context, r ask.Request) (message int64, err error) {
	defer c.bot.posts.Begin()()
	opts := &gotgbot.SendMessageOpts{ParseMode: gotgbot.ParseModeHTML}
	footer := plain.Clip(r.Guide(), guideRoom)
	if hint := r.ReplyHint(); hint != "" {
		footer += "\nReply to this message " + hint + "."
	}
	if buttons := r.Buttons(); len(buttons) > 0 {
		opts.ReplyMarkup = keyboard(buttons)
	}
	sent, err := c.post(ctx, render(r, footer), opts)
	if err != nil || r.Type == ask.Notify {
		return 0, err
	}
	return sent.MessageId, c.bot.store.Update(func(tx *store.Tx) error {
		c.topicOf(sent.MessageId).Put(tx, topic{Question: r.ID})
		c.messageOf(r.ID).Put(tx, sent.MessageId)
		return nil
	})
}

func (c *Chat) attach(ctx context.Context, r ask.Request, message int64, file ask.File) error {
	sent, err := c.bot.api.SendDocumentWithContext(ctx, c.id.Load(), gotgbot.InputFileByReader(file.Name, strings.NewReader(file.Text)),
		&gotgbot.SendDocumentOpts{DisableNotification: true, ReplyParameters: replyTo(message)})
	if err != nil {
		return explain(err)
	}
	return c.topicOf(sent.MessageId).Set(c.bot.store, topic{Question: r.ID})
}

// Conclude puts the outcome in place of the buttons.
func (c *Chat) Conclude(ctx context.Context, q ask.Question, receipt string) error {
	message, err := strconv.ParseInt(receipt, 10, 64)
	if err != nil {
		return err
	}
	_, _, err = c.bot.api.EditMessageTextWithContext(ctx, &gotgbot.EditMessageTextOpts{
		Text:   render(q.Request, plain.Clip("This question is closed: "+q.Outcome(), guideRoom)),
		ChatId: c.id.Load(), MessageId: message, ParseMode: gotgbot.ParseModeHTML, LinkPreviewOptions: noPreview(),
		ReplyMarkup: gotgbot.InlineKeyboardMarkup{InlineKeyboard: [][]gotgbot.InlineKeyboardButton{}},
	})
	if err == nil || strings.Contains(err.Error(), "message is not modified") || strings.Contains(err.Error(), "message to edit not found") {
		return nil
	}
	return explain(err)
}

func (c *Chat) post(ctx context.Context, text string, opts *gotgbot.SendMessageOpts) (*gotgbot.Message, error) {
	opts.LinkPreviewOptions = noPreview()
	sent, err := c.bot.api.SendMessageWithContext(ctx, c.id.Load(), text, opts)
	if refused, ok := errors.AsType[*gotgbot.TelegramError](err); ok && refused.ResponseParams != nil && refused.ResponseParams.MigrateToChatId != 0 {
		if err := c.move(refused.ResponseParams.MigrateToChatId); err != nil {
			return nil, err
		}
		sent, err = c.bot.api.SendMessageWithContext(ctx, c.id.Load(), text, opts)
	}
	return sent, explain(err)
}

func (c *Chat) move(to int64) error {
	c.id.Store(to)
	return c.moved.Set(c.bot.store, to)
}

func (c *Chat) topicOf(message int64) store.Fact[topic] {
	return store.Fact[topic]{Scope: c.scope(), Key: strconv.FormatInt(message, 10)}
}

func (c *Chat) messageOf(question string) store.Fact[int64] {
	return store.Fact[int64]{Scope: c.scope(), Key: question}
}

func (c *Chat) scope() string {
	bot, _, _ := strings.Cut(c.bot.api.Token, ":") // the bot's public number
	return fmt.Sprintf("telegram/%s/%d", bot, c.id.Load())
}

// render puts agents' text in a pre block, where Telegram makes no link, mention or command of it.
func render(r ask.Request, footer string) string {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	return strings.TrimSpace(fmt.Sprintf("<b>%s</b>\n<pre>%s</pre>\n%s",
		escape(plain.Clip(r.Title(), titleRoom)), escape(plain.Clip(r.Body(), bodyRoom)), escape(footer)))
}

func keyboard(buttons []ask.Button) gotgbot.InlineKeyboardMarkup {
	var markup gotgbot.InlineKeyboardMarkup
	for pair := range slices.Chunk(buttons, 2) {
		var row []gotgbot.InlineKeyboardButton
		for _, button := range pair {
			row = append(row, gotgbot.InlineKeyboardButton{Text: button.Label, CallbackData: button.Data})
		}
		markup.InlineKeyboard = append(markup.InlineKeyboard, row)
	}
	return markup
}

func noPreview() *gotgbot.LinkPreviewOptions { return &gotgbot.LinkPreviewOptions{IsDisabled: true} }

func replyTo(message int64) *gotgbot.ReplyParameters {
	return &gotgbot.ReplyParameters{MessageId: message, AllowSendingWithoutReply: true}
}
