package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"naxos/internal/ask"
	"naxos/internal/ask/wire"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// Listener takes the answers of every endpoint that names its port.
type Listener struct {
	address   string
	keyFile   string
	store     *store.Store
	client    *http.Client
	endpoints []*Endpoint
	maxBytes  int64
	// key makes the tokens. It lies outside the store, which would otherwise hold the means to answer.
	key []byte
}

// New makes a listener for a loopback port, or with 0 for any free one.
func New(port int, s *store.Store, stateDir string) *Listener {
	return &Listener{
		address: net.JoinHostPort("127.0.0.1", strconv.Itoa(port)),
		keyFile: filepath.Join(stateDir, "channels", fmt.Sprintf("webhook-%d.key", port)),
		store:   s,
		client:  wire.Client(func(r *http.Response, _ []byte) bool { return r.StatusCode/100 == 2 }),
	}
}

// Claim opens the port, and serves it until release.
func (l *Listener) Claim() (release func(), err error) {
	port, err := net.Listen("tcp", l.address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("the callback port %s is taken, perhaps by another naxos run: wait for it to end, or set another callbackPort", l.address)
	} else if err != nil {
		return nil, fmt.Errorf("open the callbackPort: %w", err)
	}
	l.address = port.Addr().String()
	if slices.ContainsFunc(l.endpoints, func(e *Endpoint) bool { return e.signer == nil }) {
		if err := l.loadKey(); err != nil {
			return nil, errors.Join(err, port.Close())
		}
	}
	server := &http.Server{
		Handler: http.HandlerFunc(l.serve), ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second,
		MaxHeaderBytes: 64 << 10, ErrorLog: log.New(io.Discard, "", 0),
	}
	go func() { _ = server.Serve(port) }()
	return func() {
		// The answer that ended the run still gets its 200.
		ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
		defer cancel()
		_, _, _ = server.Shutdown(ctx), server.Close(), port.Close()
		l.client.CloseIdleConnections()
	}, nil
}

// Listen has nothing to catch up on: a sender that found the port closed was told so.
func (l *Listener) Listen(ctx context.Context, hearing func()) error {
	hearing()
	<-ctx.Done()
	return ctx.Err()
}

// loadKey makes the key on first use.
func (l *Listener) loadKey() (err error) {
	if l.key, err = os.ReadFile(l.keyFile); len(l.key) > 0 || err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(l.keyFile), 0o700); err != nil {
		return err
	}
	l.key = []byte(rand.Text())
	return renameio.WriteFile(l.keyFile, l.key, 0o600)
}

func (l *Listener) token(id string) string { return sign(l.key, []byte(id)) }

func (l *Listener) serve(w http.ResponseWriter, r *http.Request) {
	status, err := l.take(r)
	reply := struct {
		OK    bool   `json:"ok"`
		Error string `json:"error,omitempty"`
	}{OK: err == nil}
	if err != nil {
		reply.Error = err.Error()
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Allow", http.MethodPost)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply)
}

func (l *Listener) take(r *http.Request) (int, error) {
	_, id, found := strings.Cut(r.URL.Path, answerPath) // a proxy may leave its own prefix on
	if !found {
		return http.StatusNotFound, errors.New("answers go to " + answerPath + "<id>")
	}
	if r.Method != http.MethodPost {
		return http.StatusMethodNotAllowed, errors.New("answers come by POST")
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, l.maxBytes+1))
	if err != nil {
		return http.StatusBadRequest, err
	}
	limit := l.maxBytes
	sender := slices.IndexFunc(l.endpoints, func(e *Endpoint) bool { return e.sent(r, id, body) })
	if sender >= 0 {
		limit = l.endpoints[sender].maxBytes
	}
	if int64(len(body)) > limit {
		// A sender that is cut off while it writes never reads the status.
		_, _ = io.CopyN(io.Discard, r.Body, 16<<20)
		return http.StatusRequestEntityTooLarge, fmt.Errorf("the limit is %d bytes", limit)
	}
	if sender < 0 {
		return http.StatusUnauthorized, errors.New("bad signature or token")
	}
	answer, err := parse(body, id)
	if err != nil {
		return http.StatusBadRequest, err
	}
	err = l.store.Answer(answer)
	switch _, closed := errors.AsType[*ask.ClosedError](err); {
	case err == nil:
		return http.StatusOK, nil
	case closed:
		return http.StatusConflict, err
	case errors.Is(err, ask.ErrUnknown):
		return http.StatusNotFound, err
	case errors.Is(err, ask.ErrInvalid):
		return http.StatusBadRequest, err
	}
	return http.StatusServiceUnavailable, errors.New("the answer could not be recorded; send it again")
}

// sent reports whether a request proves that it comes from this endpoint.
func (e *Endpoint) sent(r *http.Request, id string, body []byte) bool {
	if e.signer == nil {
		return hmac.Equal([]byte(r.URL.Query().Get("token")), []byte(e.listener.token(id)))
	}
	return hmac.Equal([]byte(strings.ToLower(r.Header.Get(signatureHeader))), []byte(sign(e.secret, body))) ||
		e.signer.Verify(body, r.Header) == nil
}

func parse(body []byte, id string) (ask.Answer, error) {
	var sent struct {
		RequestID   string
		Action      policy.Action
		Value       ask.Value
		RespondedBy string
		RespondedAt *float64
	}
	if err := json.Unmarshal(body, &sent); err != nil {
		return ask.Answer{}, fmt.Errorf("malformed answer: %w", err)
	}
	if sent.RequestID == "" || sent.Action == "" || sent.RespondedAt == nil {
		return ask.Answer{}, errors.New("an answer needs requestId, action and respondedAt")
	}
	// The signature covers the body only, so this is what keeps one question's answer from being replayed at another.
	if sent.RequestID != id {
		return ask.Answer{}, errors.New("requestId is not the one in the path")
	}
	return ask.Answer{RequestID: id, Action: sent.Action, Value: string(sent.Value), RespondedBy: sent.RespondedBy, Via: "webhook"}, nil
}
