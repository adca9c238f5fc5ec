// Package web serves the page that shows and steers runs, and their metrics, and writes the same drawings as a
// report in one file. What it shows is view's, and what it does is control's.
package web

import (
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"naxos/internal/view"
)

//go:embed page
var embedded embed.FS

// shortestToken is the fewest characters that a token of the user's own may have.
const shortestToken = 16

// Options say what to serve.
type Options struct {
	// Readers are the features. The page opens on the first.
	Readers []*view.Reader
	// Port is the port on loopback, or 0 for any that is free.
	Port int
	// Token is made at random if it is empty.
	Token string
	// By names the person in whose name the page acts, if they are known.
	By string
}

// Server is a page being served.
type Server struct {
	url  string
	http *http.Server
	stop context.CancelFunc
}

// Start serves until Close, and so beyond the end of ctx: the page can then show how an interrupted run ended.
func Start(ctx context.Context, o Options) (*Server, error) {
	switch {
	case len(o.Readers) == 0:
		return nil, errors.New("there is no feature to serve")
	case o.Port < 0 || o.Port > 65535:
		return nil, fmt.Errorf("%d is no port: give one from 1 to 65535", o.Port)
	case o.Token != "" && len(o.Token) < shortestToken:
		return nil, fmt.Errorf("the page's token must have at least %d characters", shortestToken)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:"+strconv.Itoa(o.Port))
	if err != nil {
		return nil, fmt.Errorf("serve the page: %w; choose another port", err)
	}
	address, token := listener.Addr().(*net.TCPAddr), cmp.Or(o.Token, rand.Text())
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &Server{url: fmt.Sprintf("http://%s/?token=%s", address, url.QueryEscape(token)), stop: stop, http: &http.Server{
		Handler: &guard{token: token, next: routes(o), cookie: http.Cookie{
			Name: "naxos-" + strconv.Itoa(address.Port), Value: rand.Text(), Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode,
		}},
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
	}}
	go func() { _ = s.http.Serve(listener) }() // it ends with Close
	return s, nil
}

// URL is the address to open, with its token.
func (s *Server) URL() string { return s.url }

// Close sends open pages the latest status, and stops serving.
func (s *Server) Close() {
	s.stop()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close() // a browser holds spare connections open
	}
}

func routes(o Options) http.Handler {
	mux, a := http.NewServeMux(), api{o}
	page, _ := fs.Sub(embedded, "page") // the name is valid
	mux.Handle("GET /", http.FileServerFS(page))
	mux.HandleFunc("GET /metrics", a.metrics)
	mux.HandleFunc("GET /api/features", a.features)
	mux.Handle("GET /api/follow", a.feature(follow))
	mux.Handle("GET /api/status", a.feature(whole((*view.Reader).Status)))
	mux.Handle("GET /api/timeline", a.feature(whole((*view.Reader).Timeline)))
	mux.Handle("GET /api/costs", a.feature(whole((*view.Reader).Costs)))
	mux.Handle("GET /api/story", a.feature(story))
	mux.Handle("GET /api/diff", a.feature(diff))
	mux.Handle("GET /api/question", a.feature(question))
	mux.Handle("GET /api/tail", a.feature(tail))
	mux.Handle("GET /api/log", a.feature(wholeLog))
	mux.Handle("POST /api/{command}", a.feature(a.steer))
	return mux
}
