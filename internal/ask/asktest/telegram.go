package asktest

import (
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"naxos/internal/ask"
	"naxos/internal/config"
)

// TelegramToken is the only token that the stand-in takes, and TelegramOwner the number of the user who may answer.
const (
	TelegramToken = "123456:made-up-token-for-tests"
	TelegramOwner = 4242
)

// Telegram is the Bot API, with one chat.
type Telegram struct {
	*service
	chat, lastMessage atomic.Int64
	// These are under the service's lock.
	updates           []object
	lastUpdate, polls int
}

// NewTelegram starts the service. A negative chat is a group, and TelegramOwner is the private chat.
func NewTelegram(t testing.TB, chat int64) *Telegram {
	f := &Telegram{service: newService(t)}
	f.chat.Store(chat)
	f.start(f.serve)
	return f
}

// Settings lead naxos to the chat.
func (f *Telegram) Settings() config.Channel {
	s := config.Channel{Type: config.Telegram, BotToken: TelegramToken, APIURL: f.URL(), ChatID: fmt.Sprint(f.chat.Load())}
	if f.chat.Load() < 0 {
		s.AllowedUserIDs = []string{fmt.Sprint(TelegramOwner)}
	}
	return s
}

// Upgrade makes the group a supergroup, which has another number.
func (f *Telegram) Upgrade() { f.chat.Add(-1_000_000_000_000) }

// Press queues a press, whether or not anyone polls.
func (f *Telegram) Press(m Message, label string, who Who) {
	f.Push("callback_query", object{"id": "1", "chat_instance": "1", "from": telegramUser(who), "data": f.button(m, label), "message": f.message(m.ID)})
}

// Reply queues a reply to m, or with the zero Message a message of its own.
func (f *Telegram) Reply(m Message, text string, who Who) {
	message := f.message(fmt.Sprint(f.lastMessage.Add(1)))
	message["from"], message["text"] = telegramUser(who), text
	if m.ID != "" {
		message["reply_to_message"] = f.message(m.ID)
	}
	f.Push("message", message)
}

// Push queues any update.
func (f *Telegram) Push(kind string, content map[string]any) {
	f.change(func() {
		f.lastUpdate++
		f.updates = append(f.updates, object{"update_id": f.lastUpdate, kind: content})
	})
}

func telegramUser(who Who) object {
	if who == Owner {
		return object{"id": TelegramOwner, "first_name": "owner"}
	}
	return object{"id": 999, "first_name": "stranger"}
}

func (f *Telegram) message(id string) object {
	return object{"message_id": json.Number(id), "date": time.Now().Unix(), "chat": object{"id": f.chat.Load()}}
}

type telegramError struct {
	code        int
	description string
	parameters  object
}

func (e *telegramError) Error() string { return e.description }

func (f *Telegram) serve(w http.ResponseWriter, r *http.Request) {
	method, known := strings.CutPrefix(r.URL.Path, "/bot"+TelegramToken+"/")
	var result any
	var err error
	if method == "sendMessage" {
		if fault, ok := f.fault(); ok && fault.RetryAfter == 0 {
			fault.write(w)
			return
		} else if ok {
			err = &telegramError{fault.Status, fault.Body, object{"retry_after": fault.RetryAfter}}
		}
	}
	if !known {
		err = &telegramError{code: http.StatusUnauthorized, description: "Unauthorized"}
	}
	if err == nil && r.ParseMultipartForm(1<<20) != nil {
		return // the client hung up
	}
	if err == nil {
		result, err = f.call(method, r)
	}
	if err == nil {
		_ = json.NewEncoder(w).Encode(object{"ok": true, "result": result})
		return
	}
	refusal, ok := errors.AsType[*telegramError](err)
	if !ok {
		f.t.Errorf("Telegram refuses %s: %v", method, err)
		refusal = &telegramError{code: http.StatusBadRequest, description: "Bad Request: " + err.Error()}
	}
	w.WriteHeader(refusal.code)
	_ = json.NewEncoder(w).Encode(object{"ok": false, "error_code": refusal.code, "description": refusal.description, "parameters": refusal.parameters})
}

func (f *Telegram) call(method string, r *http.Request) (any, error) {
	if chat := r.FormValue("chat_id"); chat != "" && chat != fmt.Sprint(f.chat.Load()) {
		if chat == fmt.Sprint(f.chat.Load()+1_000_000_000_000) {
			return nil, &telegramError{400, "Bad Request: group chat was upgraded to a supergroup chat", object{"migrate_to_chat_id": f.chat.Load()}}
		}
		return nil, &telegramError{code: 400, description: "Bad Request: chat not found"}
	}
	switch method {
	case "getMe":
		return object{"id": 123456, "is_bot": true, "first_name": "bot", "username": "made_up_bot"}, nil
	case "getUpdates":
		return f.poll(r)
	case "sendMessage":
		return f.post(fmt.Sprint(f.lastMessage.Add(1)), r)
	case "editMessageText":
		return f.post(r.FormValue("message_id"), r)
	case "answerCallbackQuery":
		if utf8.RuneCountInString(r.FormValue("text")) > 200 {
			return nil, errors.New("MESSAGE_TOO_LONG")
		}
		f.show(Message{ID: fmt.Sprint(f.lastMessage.Add(1)), Text: r.FormValue("text")})
		return true, nil
	case "sendDocument":
		file, header, err := r.FormFile("document")
		if err != nil {
			return nil, err
		}
		text, err := io.ReadAll(file)
		f.attach(header.Filename, string(text))
		return f.message(fmt.Sprint(f.lastMessage.Add(1))), err
	}
	return nil, errors.New("no such method")
}

// poll drops the updates that the offset confirms, and gives way to a newer poll.
func (f *Telegram) poll(r *http.Request) (updates []object, err error) {
	offset, _ := strconv.Atoi(r.FormValue("offset"))
	seconds, _ := strconv.Atoi(r.FormValue("timeout"))
	var number int
	f.change(func() {
		f.polls++
		number = f.polls
		f.updates = slices.DeleteFunc(f.updates, func(u object) bool { return u["update_id"].(int) < offset })
	})
	f.until(time.Duration(min(seconds, 50))*time.Second, r.Context().Done(), func() bool {
		if updates = append([]object{}, f.updates[:min(len(f.updates), 100)]...); f.polls != number {
			err = &telegramError{code: http.StatusConflict, description: "Conflict: terminated by other getUpdates request"}
		}
		return len(updates) > 0 || err != nil
	})
	return updates, err
}

func (f *Telegram) post(id string, r *http.Request) (_ any, err error) {
	m := Message{ID: id, Text: r.FormValue("text")}
	if r.FormValue("parse_mode") == "HTML" {
		if m.Text, err = parseTelegramHTML(m.Text); err != nil {
			return nil, err
		}
	}
	if units := len(utf16.Encode([]rune(m.Text))); units == 0 || units > 4096 || !utf8.ValidString(m.Text) {
		return nil, fmt.Errorf("the text has %d units, or is not UTF-8", units)
	}
	var markup struct {
		Rows [][]struct {
			Label string `json:"text"`
			Data  string `json:"callback_data"`
		} `json:"inline_keyboard"`
	}
	if given := r.FormValue("reply_markup"); given != "" {
		if err := json.Unmarshal([]byte(given), &markup); err != nil {
			return nil, err
		}
	}
	for _, button := range slices.Concat(markup.Rows...) {
		if button.Label == "" || button.Data == "" || len(button.Data) > 64 {
			return nil, errors.New("BUTTON_DATA_INVALID")
		}
		m.Buttons = append(m.Buttons, ask.Button(button))
	}
	return f.message(f.show(m).ID), nil
}

var (
	telegramTag    = regexp.MustCompile(`<(/?)(b|i|u|s|code|pre|blockquote)>`)
	telegramEntity = regexp.MustCompile(`&(lt|gt|amp|quot|#\d+);`)
)

func parseTelegramHTML(text string) (string, error) {
	var open []string
	for _, tag := range telegramTag.FindAllStringSubmatch(text, -1) {
		switch {
		case tag[1] == "":
			open = append(open, tag[2])
		case len(open) == 0 || open[len(open)-1] != tag[2]:
			return "", fmt.Errorf("can't parse entities: unmatched %s", tag[0])
		default:
			open = open[:len(open)-1]
		}
	}
	bare := telegramTag.ReplaceAllString(text, "")
	if len(open) > 0 || len(text) > 32768 || strings.ContainsAny(telegramEntity.ReplaceAllString(bare, ""), "<>&") {
		return "", errors.New("can't parse entities")
	}
	return html.UnescapeString(bare), nil
}
