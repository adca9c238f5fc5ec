package asktest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/gorilla/websocket"

	"naxos/internal/ask"
	"naxos/internal/config"
)

const slackBotToken, slackAppToken, slackChannel = "xoxb-made-up", "xapp-made-up", "C0ROOM"

// Slack is the Web API and Socket Mode, with one channel.
type Slack struct {
	*service
	counter atomic.Int64
	// These are under the service's lock.
	socket *websocket.Conn
	acked  []string
}

// NewSlack starts the service.
func NewSlack(t testing.TB) *Slack {
	f := &Slack{service: newService(t)}
	f.start(f.serve)
	return f
}

// Settings lead naxos to the channel, by its name.
func (f *Slack) Settings() config.Channel {
	return config.Channel{
		Type: config.Slack, BotToken: slackBotToken, AppToken: slackAppToken, APIURL: f.URL() + "/api",
		Channel: "#room", AllowedUserIDs: []string{slackUser(Owner)},
	}
}

// Press clicks a button, once the app is connected, and waits for the acknowledgement.
func (f *Slack) Press(m Message, label string, who Who) {
	f.push("interactive", object{
		"type": "block_actions", "user": object{"id": slackUser(who)}, "channel": object{"id": slackChannel},
		"container": object{"type": "message", "message_ts": m.ID, "channel_id": slackChannel},
		"actions":   []object{{"type": "button", "block_id": "b", "action_id": "a", "value": f.button(m, label)}},
	})
}

// Reply writes in m's thread, or with the zero Message in the channel.
func (f *Slack) Reply(m Message, text string, who Who) {
	text = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text)
	f.push("events_api", object{"type": "event_callback", "event": object{
		"type": "message", "channel": slackChannel, "user": slackUser(who), "text": text, "ts": f.next(), "thread_ts": m.ID,
	}})
}

// Command runs the app's slash command.
func (f *Slack) Command(who Who) {
	f.push("slash_commands", object{"command": "/naxos", "channel_id": slackChannel, "user_id": slackUser(who), "is_enterprise_install": "false"})
}

// Refresh asks the app to connect anew, as Slack does every few hours.
func (f *Slack) Refresh() {
	f.must("a connection", func() bool {
		sent := f.socket != nil && f.socket.WriteJSON(object{"type": "disconnect", "reason": "refresh_requested"}) == nil
		f.socket = nil
		return sent
	})
}

func slackUser(who Who) string {
	if who == Owner {
		return "U0OWNER"
	}
	return "U0STRANGER"
}

func (f *Slack) next() string { return fmt.Sprintf("1700000000.%06d", f.counter.Add(1)) }

// push sends an envelope, and again on each new connection until it is acknowledged.
func (f *Slack) push(kind string, payload object) {
	id := f.next()
	var tried *websocket.Conn
	if !f.until(Patience, nil, func() bool {
		if slices.Contains(f.acked, id) {
			return true
		}
		if f.socket != nil && f.socket != tried {
			tried = f.socket
			_ = tried.WriteJSON(object{"type": kind, "envelope_id": id, "payload": payload})
		}
		return false
	}) {
		f.t.Errorf("a %s envelope was never acknowledged", kind)
	}
}

func (f *Slack) serve(w http.ResponseWriter, r *http.Request) {
	method := strings.TrimPrefix(r.URL.Path, "/api/")
	switch method {
	case "/socket":
		f.connect(w, r)
		return
	case "/upload":
		if file, header, err := r.FormFile("file"); err == nil {
			text, _ := io.ReadAll(file)
			f.attach(header.Filename, string(text))
			_, _ = fmt.Fprintf(w, "OK - %d", len(text))
		}
		return
	case "chat.postMessage":
		if fault, ok := f.fault(); ok {
			fault.write(w)
			return
		}
	}
	if r.ParseForm() != nil {
		return // the client hung up
	}
	result, err := f.call(method, r)
	if err != nil {
		f.t.Errorf("Slack refuses %s: %v", method, err)
		result = object{"error": "invalid_blocks"}
	}
	result["ok"] = result["error"] == nil
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(result)
}

func (f *Slack) call(method string, r *http.Request) (object, error) {
	token, want := cmp.Or(r.FormValue("token"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")), slackBotToken
	if method == "apps.connections.open" {
		want = slackAppToken
	}
	if token != want {
		return object{"error": "invalid_auth"}, nil
	}
	switch method {
	case "apps.connections.open":
		return object{"url": "ws://" + r.Host + "/socket"}, nil
	case "files.getUploadURLExternal":
		return object{"upload_url": "http://" + r.Host + "/upload", "file_id": "F1"}, nil
	case "files.completeUploadExternal":
		return object{"files": []object{{"id": "F1"}}}, nil
	case "chat.postMessage", "chat.postEphemeral", "chat.update":
		// Only a new message may name its channel.
		if channel := r.FormValue("channel"); channel != slackChannel && (channel != "#room" || method == "chat.update") {
			return object{"error": "channel_not_found"}, nil
		}
		m, err := parseSlackMessage(r.FormValue("text"), r.FormValue("blocks"))
		m.ID = cmp.Or(r.FormValue("ts"), f.next())
		return object{"channel": slackChannel, "ts": f.show(m).ID}, err
	}
	return nil, errors.New("no such method")
}

func (f *Slack) connect(w http.ResponseWriter, r *http.Request) {
	socket, err := (&websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = socket.Close() }()
	f.change(func() { f.socket, err = socket, socket.WriteJSON(object{"type": "hello"}) })
	done := make(chan struct{})
	defer close(done)
	go func() {
		for {
			select {
			case <-time.After(10 * time.Second):
				_ = socket.WriteControl(websocket.PingMessage, nil, time.Time{})
			case <-done:
				return
			}
		}
	}()
	for err == nil {
		var ack struct {
			ID string `json:"envelope_id"`
		}
		err = socket.ReadJSON(&ack)
		f.change(func() { f.acked = append(f.acked, ack.ID) })
	}
}

func parseSlackMessage(preview, encoded string) (m Message, err error) {
	type text struct{ Type, Text string }
	var blocks []struct {
		Text     *text
		Elements []struct {
			Text     text
			Value    string
			ActionID string `json:"action_id"`
		}
	}
	if err := json.Unmarshal([]byte(encoded), &blocks); err != nil || len(blocks) > 50 {
		return m, fmt.Errorf("%d blocks (%w)", len(blocks), err)
	}
	if strings.Contains(preview, "<") {
		return m, fmt.Errorf("%q would act as a link or a mention", preview)
	}
	fits := func(t text, most int) bool {
		return t.Text != "" && utf8.RuneCountInString(t.Text) <= most && (t.Type == "plain_text" || !strings.Contains(t.Text, "<"))
	}
	for _, block := range blocks {
		if block.Text != nil {
			if !fits(*block.Text, 3000) {
				return m, errors.New("a section is empty, too long, or holds live markup")
			}
			m.Text += block.Text.Text + "\n"
		}
		ids := map[string]bool{}
		for i, button := range block.Elements {
			if i >= 25 || !fits(button.Text, 75) || len(button.Value) > 2000 || len(button.ActionID) > 255 || ids[button.ActionID] {
				return m, fmt.Errorf("bad button %+v", button)
			}
			ids[button.ActionID] = true
			m.Buttons = append(m.Buttons, ask.Button{Label: button.Text.Text, Data: button.Value})
		}
	}
	return m, nil
}
