package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackutilsx"

	"naxos/internal/ask"
	"naxos/internal/ask/wire"
	"naxos/internal/config"
	"naxos/internal/plain"
	"naxos/internal/store"
)

// A section has 3000 characters. This is in bytes, which are never fewer.
const sectionRoom = 2900

// Room is one Slack channel, or direct conversation, that questions go to.
type Room struct {
	app     *App
	channel string
	// allowed is empty only for a direct conversation, which has one person in it.
	allowed []string
	// id keeps what Slack calls the channel, which the settings may give by name.
	id store.Fact[string]
}

// Room adds a channel to the app.
func (a *App) Room(s config.Channel) (*Room, error) {
	direct := (strings.HasPrefix(s.Channel, "D") || strings.HasPrefix(s.Channel, "U")) && s.Channel == strings.ToUpper(s.Channel)
	if len(s.AllowedUserIDs) == 0 && !direct {
		return nil, errors.New("allowedUserIds is required in a channel, or any member could approve")
	}
	r := &Room{app: a, channel: s.Channel, allowed: s.AllowedUserIDs}
	r.id = store.Fact[string]{Scope: "slack", Key: "channel/" + wire.Fingerprint(string(s.BotToken), s.Channel)}
	a.rooms = append(a.rooms, r)
	return r, wire.CheckURL("apiUrl", cmp.Or(s.APIURL, slack.APIURL))
}

// Send posts a request with its buttons, and its files in the thread.
func (r *Room) Send(ctx context.Context, request ask.Request) (string, error) {
	channel, ts, err := r.post(ctx, request)
	if ts == "" {
		return "", explain(err)
	}
	for _, file := range request.Files(sectionRoom) {
		if err == nil {
			_, err = r.app.api.UploadFileContext(ctx, slack.UploadFileParameters{
				Channel: channel, ThreadTimestamp: ts, Filename: file.Name, Title: file.Name, Content: file.Text, FileSize: len(file.Text),
			})
		}
	}
	return channel + "/" + ts, explain(err)
}

// post sends the message and records what it is about. Its ts is empty if there is nothing to answer.
func (r *Room) post(ctx context.Context, request ask.Request) (channel, ts string, err error) {
	defer r.app.posts.Begin()()
	footer := request.Guide()
	if hint := request.ReplyHint(); hint != "" {
		footer += "\nReply in the thread " + hint + "."
	}
	channel, ts, err = r.app.api.PostMessageContext(ctx, r.channel, render(request, footer, request.Buttons()))
	if err != nil || request.Type == ask.Notify {
		return "", "", err
	}
	return channel, ts, r.app.store.Update(func(tx *store.Tx) error {
		r.id.Put(tx, channel)
		topicOf(channel, ts).Put(tx, request.ID)
		return nil
	})
}

// Conclude puts the outcome in place of the buttons.
func (r *Room) Conclude(ctx context.Context, q ask.Question, receipt string) error {
	channel, ts, _ := strings.Cut(receipt, "/")
	_, _, _, err := r.app.api.UpdateMessageContext(ctx, channel, ts, render(q.Request, "This question is closed: "+q.Outcome(), nil))
	if err != nil && err.Error() == "message_not_found" {
		return nil
	}
	return explain(err)
}

// admits reports whether a user may answer in a channel.
func (r *Room) admits(channel, user string) bool {
	id, _, _ := r.id.Get(r.app.store)
	return channel == cmp.Or(id, r.channel) && user != "" && (len(r.allowed) == 0 || slices.Contains(r.allowed, user))
}

// topicOf gives the id of the question that a message shows.
func topicOf(channel, ts string) store.Fact[string] {
	return store.Fact[string]{Scope: "slack", Key: channel + "/" + ts}
}

// render keeps every word in plain_text, where Slack makes no link or mention of it.
func render(r ask.Request, footer string, buttons []ask.Button) slack.MsgOption {
	blocks := sections(r.Title(), r.Body(), footer)
	var elements []slack.BlockElement
	for _, button := range buttons {
		elements = append(elements, slack.NewButtonBlockElement(button.Data, button.Data, plainText(button.Label)))
	}
	for row := range slices.Chunk(elements, 25) {
		blocks = append(blocks, slack.NewActionBlock("", row...))
	}
	return message(r.Title()+": "+plain.Line(r.Summary, 200), blocks)
}

// message adds the text that a phone's notification shows.
func message(preview string, blocks []slack.Block) slack.MsgOption {
	return slack.MsgOptionCompose(
		slack.MsgOptionText(slackutilsx.EscapeMessage(preview), false), slack.MsgOptionBlocks(blocks...),
		slack.MsgOptionDisableMarkdown(), slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl(),
	)
}

func sections(texts ...string) []slack.Block {
	var blocks []slack.Block
	for _, text := range texts {
		if text != "" {
			blocks = append(blocks, slack.NewSectionBlock(plainText(plain.Clip(plain.Text(text), sectionRoom)), nil, nil))
		}
	}
	return blocks
}

func plainText(text string) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.PlainTextType, text, false, false)
}

// explain adds what to do about the errors that a user can mend.
func explain(err error) error {
	if refused, ok := errors.AsType[slack.SlackErrorResponse](err); ok {
		switch refused.Err {
		case "invalid_auth", "not_authed", "token_revoked", "account_inactive":
			return fmt.Errorf("%w: check botToken and appToken", err)
		case "channel_not_found", "not_in_channel":
			return fmt.Errorf("%w: check channel, and invite the app to it", err)
		case "missing_scope":
			return fmt.Errorf("%w: the app needs chat:write and files:write", err)
		}
	}
	return wire.Cause(err)
}
