package web

import (
	"crypto/subtle"
	"net"
	"net/http"
	"strings"
)

// contentPolicy lets the page load its own files and nothing else, and lets no script turn text into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// guard stands before every route.
//
// A browser sends a host's cookies to all its ports, and so to any program under development that the user opens.
// The cookie is therefore a secret of its own, and good only for reading. To act takes the token.
type guard struct {
	token  string
	cookie http.Cookie
	next   http.Handler
}

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")

	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	switch origin := r.Header.Get("Origin"); {
	case !loopback(r.Host):
		http.Error(w, "naxos answers only to localhost, 127.0.0.1 and [::1].", http.StatusForbidden)
	case origin != "" && origin != "http://"+r.Host:
		http.Error(w, "naxos takes no request from another site.", http.StatusForbidden)
	case same(r.URL.Query().Get("token"), g.token):
		http.SetCookie(w, &g.cookie)
		g.next.ServeHTTP(w, r)
	case same(bearer(r), g.token), reads && g.hasCookie(r):
		g.next.ServeHTTP(w, r)
	default:
		header.Set("WWW-Authenticate", "Bearer")
		http.Error(w, "Open the address that naxos printed, with its token.", http.StatusUnauthorized)
	}
}

func (g *guard) hasCookie(r *http.Request) bool {
	cookie, err := r.Cookie(g.cookie.Name)
	return err == nil && same(cookie.Value, g.cookie.Value)
}

// loopback reports whether a Host header names this machine. The port may be any, as a tunnel changes it.
func loopback(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.EqualFold(host, "localhost") || host == "127.0.0.1" || strings.Trim(host, "[]") == "::1"
}

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return token
}

func same(given, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}
