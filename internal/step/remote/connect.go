package remote

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"naxos/internal/config"
)

// connect reaches the server, and makes sure that it can carry steps. The server must be closed.
func connect(ctx context.Context, address string, settings config.Temporal, identity string, v *voice) (*server, error) {
	if u, err := url.Parse("//" + address); err != nil || u.Host != address || u.Port() == "" {
		return nil, fmt.Errorf("--temporal %q is not HOST:PORT, such as localhost:7233", address)
	}
	security, err := transportSecurity(settings)
	if err != nil {
		return nil, err
	}
	const patience = 10 * time.Second
	e := endpoint{origin: "http://" + address, headers: http.Header{"Temporal-Namespace": {settings.Namespace}}, transport: &http.Transport{
		Protocols: new(http.Protocols), DisableCompression: true,
		DialContext: (&net.Dialer{Timeout: patience}).DialContext, TLSClientConfig: security, TLSHandshakeTimeout: patience,
		// A long poll looks no different from a connection that has died.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}}
	if security == nil {
		e.transport.Protocols.SetUnencryptedHTTP2(true)
	} else {
		e.transport.Protocols.SetHTTP2(true)
		e.origin, e.transport.Proxy = "https://"+address, http.ProxyFromEnvironment
	}
	if settings.APIKey != "" {
		e.headers.Set("Authorization", "Bearer "+string(settings.APIKey))
	}
	s := &server{endpoint: e, voice: v, address: address, namespace: settings.Namespace, queue: settings.TaskQueue, identity: identity}
	if err := s.probe(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *server) close() { s.transport.CloseIdleConnections() }

func (s *server) probe(ctx context.Context) error {
	const patience = 3 * time.Second // for one that was started just now
	timed, cancel := context.WithTimeout(ctx, 5*patience)
	defer cancel()
	var found message
	var err error
	for began := time.Now(); ; sleep(ctx, patience/20) {
		found, err = s.call(timed, "DescribeNamespace", message{}.text(1, s.namespace))
		if codeOf(err) != unavailable || time.Since(began) > patience {
			break
		}
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case codeOf(err) == notFound:
		return fmt.Errorf("the Temporal server at %s has no namespace %q: create it, or correct temporal.namespace", s.address, s.namespace)
	case codeOf(err) == unauthenticated || codeOf(err) == permissionDenied:
		return fmt.Errorf("the Temporal server at %s refuses access (%w): check NAX_TEMPORAL_API_KEY and temporal.tls", s.address, err)
	case err != nil:
		return fmt.Errorf("no Temporal server answers at %s (%w): start one, as with `temporal server start-dev`, or correct --temporal and temporal.tls",
			s.address, err)
	case found.at(1, 7, 7).asNumber() == 0: // namespace_info.capabilities.standalone_activities
		return fmt.Errorf("the Temporal server at %s has no standalone activities: use version 1.31 or later, with activity.enableStandalone set", s.address)
	}
	return nil
}

// transportSecurity is TLS wherever a setting implies it, so that an API key never travels in the clear, and else nil.
func transportSecurity(settings config.Temporal) (*tls.Config, error) {
	t := settings.TLS
	if !t.Enabled && settings.APIKey == "" && t.CAFile+t.CertFile+t.KeyFile+t.ServerName == "" {
		return nil, nil
	}
	c := &tls.Config{ServerName: t.ServerName}
	if t.CAFile != "" {
		pem, err := os.ReadFile(t.CAFile)
		if c.RootCAs = x509.NewCertPool(); err == nil && !c.RootCAs.AppendCertsFromPEM(pem) {
			err = errors.New(t.CAFile + " holds no PEM certificate")
		}
		if err != nil {
			return nil, fmt.Errorf("temporal.tls.caFile: %w", err)
		}
	}
	if t.CertFile != "" || t.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("temporal.tls.certFile and keyFile: %w", err)
		}
		c.Certificates = []tls.Certificate{pair}
	}
	return c, nil
}
