package e2e

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"naxos/internal/e2e/e2etest"
)

func TestARunSaysWhichPartIsMissing(t *testing.T) {
	needTemporal(t)
	f := newFleet(t, "A")
	nowhere := "127.0.0.1:" + newPort()
	// Each of these waits a moment for what may be starting, so they wait together.
	alone := newFleet(t, "A")
	runs := map[string]*background{
		"no Temporal server answers at " + nowhere: start(alone.Project, "run", "--temporal", nowhere, "--remote", f.remote),
		"no Temporal server answers":               start(f.machine("w0"), "worker", "--temporal", nowhere),
		"no worker is on the task queue":           start(f.Project, f.run()...),
	}
	for want, run := range runs {
		if code := run.wait(); code != 2 || !strings.Contains(run.output.String(), want) {
			t.Errorf("it ended with %d, and should say %q", code, want)
		}
	}
	says(f.Project, 2, []string{"run", "--temporal", f.server}, "--remote")
	says(f.Project, 2, []string{"run", "--temporal", "http://" + f.server, "--remote", f.remote}, "is not HOST:PORT")
	says(f.Project, 2, []string{"worker", "--temporal", f.server, "--slots", "0"}, "--slots 0")
	says(f.Project, 2, []string{"run", "--temporal", f.server, "--remote", f.remote + "-typo"}, "cannot reach the git remote")
	alone.configure("", `"namespace": "typo",`)
	says(alone.Project, 2, alone.run(), `no namespace "typo"`)

	f.hire(1, "w1")
	says(f.Project, 2, f.run("--agent", "absent"), `no worker has the agent "absent"`)
	f.configure(`"agents": {"odd": {"type": "command", "command": ["no-such-program"]}},`, `"heartbeatTimeoutSeconds": 4,`)
	says(f.Project, 1, f.run("--agent", "odd"), "the worker", `no program "no-such-program"`)
	f.configure("", "")
	if f.Must(0, f.run()...); len(f.Calls()) != 1 {
		t.Errorf("after all that, the story took the calls %q", f.Calls())
	}
}

func TestARunWaitsForWhatGoesMissing(t *testing.T) {
	needTemporal(t)
	f := newFleet(t, "A", "B", "C:A,B")
	f.configure("", `"heartbeatTimeoutSeconds": 4,`)
	f.play("A.implementer.1", hold("A")+"solve")
	f.play("B.implementer.1", "await A.held; "+hold("B")+"solve")
	f.hire(2, "w1")
	run := start(f.Project, f.run()...)
	f.held("B")
	f.dismiss()
	f.awaitLog("no worker is on the task queue")

	f.play("A.implementer.2", hold("again")+"solve")
	f.hire(2, "w1")
	f.held("again")
	f.awaitLog("landed as")
	move := func(from, to string) {
		if err := os.Rename(from, to); err != nil {
			t.Fatal(err)
		}
	}
	move(f.remote, f.remote+"-away")
	f.letGo("again")
	f.awaitLog("cannot be reached")
	move(f.remote+"-away", f.remote)
	f.finish(run, 0)
	f.dismiss()
	checkLanded(f.Project, "A", "B", "C")
}

func TestABrokenWorkerStopsNoRun(t *testing.T) {
	needTemporal(t)
	f := newFleet(t, "A", "B")
	f.configure("", `"heartbeatTimeoutSeconds": 5,`)
	f.play("implementer", hold("call")+"solve")
	f.hire(1, "w1")
	run := start(f.Project, f.run()...)
	f.held("call")

	broken, trace := f.machine("w2"), filepath.Join(f.Root, "trace")
	broken.Env = append(broken.Env, "GIT_TRACE="+trace)
	broken.Write(map[string]string{".gitconfig": fmt.Sprintf("[url \"%s-typo\"]\ninsteadOf = %[1]s\n", f.remote)})
	start(broken, "worker", "--temporal", f.server)
	until(f.Project, "the second story to fail there six times", func() bool {
		traced, _ := os.ReadFile(trace)
		return bytes.Count(traced, []byte("git fetch")) > 6
	})
	f.letGo("call")
	if f.finish(run, 0); !strings.Contains(run.output.String(), "failed: fetch from the git remote") || len(f.Calls()) != 2 {
		t.Errorf("it should name the broken worker, and made the calls %q", f.Calls())
	}
}

// gateway stands before the Temporal server as a hosted one's does: it wants TLS, a client's certificate and an API key.
type gateway struct {
	*httptest.Server
	mu       sync.Mutex
	requests [][]byte
}

func newGateway(f *fleet, apiKey string) *gateway {
	g, plain := &gateway{}, &http.Transport{Protocols: new(http.Protocols)}
	plain.Protocols.SetUnencryptedHTTP2(true)
	proxy, quiet := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: f.server}), log.New(io.Discard, "", 0)
	proxy.Transport, proxy.ErrorLog = plain, quiet
	g.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+apiKey {
			w.Header().Set("Grpc-Status", "16")
			return
		}
		r.Header.Del("Authorization")
		body, _ := io.ReadAll(r.Body)
		g.mu.Lock()
		g.requests = append(g.requests, body)
		g.mu.Unlock()
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
	}))
	g.EnableHTTP2, g.TLS, g.Config.ErrorLog = true, &tls.Config{ClientAuth: tls.RequireAnyClientCert}, quiet
	g.StartTLS()
	f.T.Cleanup(g.Close)
	f.server = g.Listener.Addr().String()
	return g
}

// serveRemote puts the git remote behind HTTP, where each of these passwords opens it.
func serveRemote(f *fleet, passwords ...string) (host string) {
	f.Git("-C", f.remote, "config", "http.receivepack", "true")
	backend := &cgi.Handler{
		Path: filepath.Join(f.Git("--exec-path"), "git-http-backend"), Env: []string{"GIT_PROJECT_ROOT=" + f.Root, "GIT_HTTP_EXPORT_ALL=1"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); !slices.Contains(passwords, password) {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		body, _ := io.ReadAll(r.Body) // CGI takes no chunks
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		backend.ServeHTTP(w, r)
	}))
	f.T.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestNoSecretAndNothingLargePassesThroughTemporal(t *testing.T) {
	needTemporal(t)
	const apiKey, password, token, printed = "key-of-the-server", "password-of-the-run", "token-of-the-run", "printed-by-a-step"
	f := newFleet(t, "A")
	g, host := newGateway(f, apiKey), serveRemote(f, password, "password-of-the-worker")
	f.remote = "http://run:" + password + "@" + host + "/remote.git"

	key, err := x509.MarshalPKCS8PrivateKey(g.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	f.Write(map[string]string{
		"../cert.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: g.Certificate().Raw})),
		"../key.pem":  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	})
	f.Env = append(f.Env, "NAX_TEMPORAL_API_KEY=another-key")
	says(f.Project, 2, f.run(), "certificate")
	f.configure(`"quality": {"commands": {"test": "echo `+printed+`; sh check.sh"}},`,
		fmt.Sprintf(`"tls": {"caFile": "%s/cert.pem", "certFile": "%[1]s/cert.pem", "keyFile": "%[1]s/key.pem", "serverName": "example.com"},`, f.Root))
	says(f.Project, 2, f.run(), "refuses access")

	f.Env = append(f.Env, "NAX_TEMPORAL_API_KEY="+apiKey)
	f.hire(1, "w1")
	says(f.Project, 2, f.run(), "needs a login of its own")
	f.machine("w1").Write(map[string]string{".netrc": "machine 127.0.0.1 login worker password password-of-the-worker\n"})

	f.Env = append(f.Env, "NAX_TELEGRAM_TOKEN="+token)
	f.play("implementer", `echo "the key is ($NAX_TEMPORAL_API_KEY$(cat "$STAGE/../key.pem" 2>/dev/null))"; seq 700000; echo `+printed+" "+token+"; "+hold("A")+
		`solve; echo 'seq 800000 1200000' >>tests/A_test.sh`)
	run := start(f.Project, f.run()...)
	f.held("A")
	f.awaitOutput("700000\n" + printed)
	f.letGo("A")
	f.finish(run, 0)
	f.dismiss()

	logs := f.logs()
	for _, want := range []string{"the key is ()\n1\n2\n", "\n350000\n", "\n800000\n800001\n", "\n1200000\n"} {
		if !strings.Contains(logs, want) {
			t.Errorf("the logs lack %q", want)
		}
	}
	if strings.Contains(logs, token) || strings.Contains(run.output.String(), password) {
		t.Error("a secret of the run's was shown")
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	traffic := string(bytes.Join(g.requests, nil))
	if !strings.Contains(traffic, host) {
		t.Error("the gateway saw no step")
	}
	for _, secret := range []string{apiKey, password, token, printed, e2etest.Shell()["check.sh"], "src/A is there"} {
		// JSON writes bytes in base64, where a text has three spellings.
		for shift := range 3 {
			if encoded := base64.StdEncoding.EncodeToString([]byte(secret[shift:])); strings.Contains(traffic, encoded[:16]) || strings.Contains(traffic, secret) {
				t.Errorf("the server was sent %q", secret)
			}
		}
	}
	if largest := slices.MaxFunc(g.requests, func(a, b []byte) int { return len(a) - len(b) }); len(largest) > 512<<10 {
		t.Errorf("a request has %d bytes", len(largest))
	}
}
