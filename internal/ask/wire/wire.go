// Package wire holds what the channels that talk to a service have in common: errors that show what the service
// said, and the claim that keeps two runs off one connection.
package wire

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"naxos/internal/ask"
)

// Client makes an HTTP client that follows no redirect. A response for which readable is false becomes an error
// that holds its status and body, which the services' libraries would drop.
func Client(readable func(response *http.Response, body []byte) bool) *http.Client {
	return &http.Client{
		Transport:     &transport{Transport: http.DefaultTransport.(*http.Transport).Clone(), readable: readable},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type transport struct {
	*http.Transport
	readable func(*http.Response, []byte) bool
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	const maxBody = 8 << 20
	response, err := t.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody))
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return nil, err
	}
	if t.readable(response, body) {
		response.Body = io.NopCloser(bytes.NewReader(body))
		return response, nil
	}
	err = fmt.Errorf("HTTP %s: %s", response.Status, body)
	after := response.Header.Get("Retry-After")
	if seconds, bad := strconv.ParseInt(after, 10, 32); bad == nil {
		return nil, &ask.BusyError{Cause: err, Wait: time.Duration(max(seconds, 0)) * time.Second}
	}
	if at, bad := http.ParseTime(after); bad == nil {
		return nil, &ask.BusyError{Cause: err, Wait: max(time.Until(at), 0)}
	}
	return nil, err
}

// HasOK reports whether a body is a JSON object with the `ok` field that both chat services answer with.
func HasOK(body []byte) bool {
	var reply struct{ OK *bool }
	return json.Unmarshal(body, &reply) == nil && reply.OK != nil
}

// Cause drops the URL from an HTTP client's error, since a URL may hold a secret.
func Cause(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

// CheckURL refuses a setting that is no web address, without repeating it.
func CheckURL(key, address string) error {
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return fmt.Errorf("%s must be an address that starts with https:// or http://", key)
	}
	return nil
}

// Posts tracks the messages that are sent but not yet recorded, since a reply can overtake the receipt.
type Posts struct{ underWay sync.RWMutex }

// Begin marks a post as under way until done is called.
func (p *Posts) Begin() (done func()) {
	p.underWay.RLock()
	return p.underWay.RUnlock
}

// Find runs a search among the recorded messages, and if it misses, once more when no post is under way.
func (p *Posts) Find(search func() (found bool)) {
	if !search() {
		p.underWay.Lock()
		defer p.underWay.Unlock()
		search()
	}
}

// Fingerprint names some values without giving them away.
func Fingerprint(values ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(values, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// Claim keeps the user's other runs from the bot or app that a token stands for, until release or the process's end.
func Claim(stateDir, what, token string) (release func(), err error) {
	dir := filepath.Join(stateDir, "channels")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, Fingerprint(token)+".lock"))
	got, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !got {
		return nil, fmt.Errorf("this %s is taken by another naxos run, and two would lose each other's answers: "+
			"wait for that run to end, or give this one its own %[1]s", what)
	}
	return func() { _ = lock.Close() }, nil
}
