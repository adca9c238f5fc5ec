package asktest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"naxos/internal/ask"
	"naxos/internal/config"
)

// WebhookSecret is a secret of the least length.
const WebhookSecret = "a-made-up-secret-of-32-character"

// Webhook is a receiver. A message's ID is its callbackUrl, and the receiver shows naxos's refusals as messages too.
type Webhook struct {
	*service
	secret string
	port   int
	posts  atomic.Int64
}

// NewWebhook starts a receiver, which checks both signatures unless secret is empty.
func NewWebhook(t testing.TB, secret string) *Webhook {
	f := &Webhook{service: newService(t), secret: secret, port: freePort(t)}
	f.start(f.serve)
	return f
}

// Settings lead naxos to the receiver.
func (f *Webhook) Settings() config.Channel {
	return config.Channel{Type: config.Webhook, URL: f.URL(), Secret: config.Secret(f.secret), CallbackPort: f.port, MaxPayloadBytes: 1 << 20}
}

// Sign gives nax's signature of a body.
func (f *Webhook) Sign(body string) http.Header {
	mac := hmac.New(sha256.New, []byte(f.secret))
	mac.Write([]byte(body))
	return http.Header{"X-Nax-Signature": {hex.EncodeToString(mac.Sum(nil))}}
}

func (f *Webhook) serve(w http.ResponseWriter, r *http.Request) {
	if fault, ok := f.fault(); ok {
		fault.write(w)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	var sent struct {
		ask.Request
		CallbackURL string
	}
	if err := json.Unmarshal(body, &sent); err != nil {
		f.t.Errorf("the request is not JSON: %v", err)
	}
	if verifier, err := standard.NewWebhookRaw([]byte(f.secret)); err == nil {
		if verifier.Verify(body, r.Header) != nil || r.Header.Get("X-Nax-Signature") != f.Sign(string(body)).Get("X-Nax-Signature") {
			f.t.Errorf("bad signature in %v", r.Header)
		}
	}
	// The fragment keeps a second post of one question from passing for an edit of the first.
	f.show(Message{ID: fmt.Sprintf("%s#%d", sent.CallbackURL, f.posts.Add(1)), Text: sent.Text(), Buttons: sent.Buttons()})
	f.attach(sent.ID+".diff", sent.Metadata.Diff)
}

// Press answers with a button's action. A stranger has neither the secret nor the token.
func (f *Webhook) Press(m Message, label string, who Who) {
	_, action, _ := strings.Cut(f.button(m, label), ":")
	if strings.HasPrefix(action, "choose:") {
		f.answer(m, "choose", label, who)
	} else {
		f.answer(m, action, "", who)
	}
}

// Reply answers with text: as input where that is offered, and otherwise as the reason for a rejection.
func (f *Webhook) Reply(m Message, text string, who Who) {
	action := "reject"
	for _, button := range m.Buttons {
		if button.Label == "Input" {
			action = "input"
		}
	}
	f.answer(m, action, text, who)
}

func (f *Webhook) answer(m Message, action, value string, who Who) {
	id, _, _ := strings.Cut(m.Buttons[0].Data, ":")
	body, _ := json.Marshal(object{"requestId": id, "action": action, "value": value, "respondedBy": "owner", "respondedAt": 1})
	url, header := m.ID, f.Sign(string(body))
	if who == Stranger {
		url, _, _ = strings.Cut(url, "?")
		header = http.Header{}
	}
	if status, reply := f.Post(url, string(body), header); status != http.StatusOK {
		f.show(Message{ID: fmt.Sprint(f.posts.Add(1)), Text: fmt.Sprintf("%d %s", status, reply)})
	}
}

// Post sends anything to a callback, and gives the reply.
func (f *Webhook) Post(url, body string, header http.Header) (status int, reply string) {
	request, err := http.NewRequestWithContext(f.t.Context(), http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	request.Header = header
	transport := &http.Transport{}
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}
