// Package webhook posts questions to a URL and takes the answers on a loopback port, in nax's protocol with
// Standard Webhooks signatures beside it.
package webhook

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"naxos/internal/ask"
	"naxos/internal/ask/wire"
	"naxos/internal/config"
)

const (
	signatureHeader = "X-Nax-Signature"
	answerPath      = "/nax/interact/"
	// anyPort is a listener's address until the system has picked a free one for it.
	anyPort = "127.0.0.1:0"
)

// Endpoint is one URL that questions go to.
type Endpoint struct {
	listener *Listener
	url      string
	callback *url.URL
	maxBytes int64
	secret   []byte
	// signer is nil where there is no secret.
	signer *standard.Webhook
}

// Endpoint adds a URL whose answers come to this listener.
func (l *Listener) Endpoint(s config.Channel) (*Endpoint, error) {
	callback := cmp.Or(s.CallbackURL, "http://"+l.address)
	err := cmp.Or(wire.CheckURL("url", s.URL), wire.CheckURL("callbackUrl", callback))
	if err != nil {
		return nil, err
	}
	e := &Endpoint{listener: l, url: s.URL, maxBytes: s.MaxPayloadBytes, secret: []byte(s.Secret)}
	if e.callback, err = url.Parse(callback); err != nil {
		return nil, err
	}
	e.callback.Path = strings.TrimSuffix(strings.TrimRight(e.callback.Path, "/")+"/", answerPath)
	switch secret := string(s.Secret); {
	case secret == "":
	case strings.HasPrefix(secret, "whsec_"):
		if e.signer, err = standard.NewWebhook(secret); err != nil {
			return nil, errors.New("a secret that starts with whsec_ must go on in base64")
		}
	default:
		e.signer, err = standard.NewWebhookRaw(e.secret)
	}
	l.endpoints, l.maxBytes = append(l.endpoints, e), max(l.maxBytes, e.maxBytes)
	return e, err
}

// Send posts a request. Its id is the idempotency key.
func (e *Endpoint) Send(ctx context.Context, r ask.Request) (string, error) {
	callback, token := *e.callback, ""
	if callback.Host == anyPort {
		callback.Host = e.listener.address
	}
	callback.Path = strings.TrimSuffix(callback.Path, "/") + answerPath + r.ID
	if e.signer == nil {
		token = e.listener.token(r.ID)
		query := callback.Query()
		query.Set("token", token)
		callback.RawQuery = query.Encode()
	}
	body, err := json.Marshal(struct {
		ask.Request
		CallbackURL string `json:"callbackUrl"`
	}{r, callback.String()})
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	now := time.Now()
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(standard.HeaderWebhookID, r.ID)
	request.Header.Set(standard.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	if e.signer != nil {
		signature, err := e.signer.Sign(r.ID, now, body)
		if err != nil {
			return "", err
		}
		request.Header.Set(standard.HeaderWebhookSignature, signature)
		request.Header.Set(signatureHeader, sign(e.secret, body))
	}
	response, err := e.listener.client.Do(request)
	if err != nil {
		return "", fmt.Errorf("post to %s: %w", request.URL.Host, withoutToken(wire.Cause(err), token))
	}
	return "", response.Body.Close()
}

// Conclude has nothing to do: a late answer's 409 says how the question ended.
func (*Endpoint) Conclude(context.Context, ask.Question, string) error { return nil }

// withoutToken keeps the token out of the log when a receiver's error repeats the request.
func withoutToken(err error, token string) error {
	if token == "" {
		return err
	}
	masked := errors.New(strings.ReplaceAll(err.Error(), token, "[redacted]"))
	if busy, ok := errors.AsType[*ask.BusyError](err); ok {
		return &ask.BusyError{Cause: masked, Wait: busy.Wait}
	}
	return masked
}

func sign(key, data []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write(data)
	return hex.EncodeToString(mac.Sum(nil))
}
