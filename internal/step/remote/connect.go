package remote

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"naxos/internal/config"
)

// connect reaches the server, and makes sure that it can carry steps. The connection must be closed.
func connect(ctx context.Context, address string, settings config.Temporal, identity string, v *voice) (*server, error) {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, fmt.Errorf("--temporal %q is not HOST:PORT, such as localhost:7233", address)
	}
	security, err := transportSecurity(settings)
	if err != nil {
		return nil, err
	}
	headers := metadata.Pairs("temporal-namespace", settings.Namespace)
	if settings.APIKey != "" {
		headers.Set("authorization", "Bearer "+string(settings.APIKey))
	}
	conn, err := grpc.NewClient(address,
		grpc.WithTransportCredentials(security),
		grpc.WithDisableServiceConfig(),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second, Timeout: 15 * time.Second}),
		// gRPC's own pauses grow to two minutes, in which every try would be given up.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: 10 * time.Second,
		}),
		grpc.WithUnaryInterceptor(func(ctx context.Context, method string, in, out any, c *grpc.ClientConn, next grpc.UnaryInvoker, o ...grpc.CallOption) error {
			return next(metadata.NewOutgoingContext(ctx, headers), method, in, out, c, o...)
		}))
	if err != nil {
		return nil, fmt.Errorf("--temporal %s: %w", address, err)
	}
	s := &server{
		conn: conn, api: workflowservice.NewWorkflowServiceClient(conn), voice: v,
		address: address, namespace: settings.Namespace, queue: settings.TaskQueue, identity: identity,
	}
	if err := s.probe(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *server) probe(ctx context.Context) error {
	const patience = 4 * time.Second // for one that was started just now
	timed, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	found, err := s.api.DescribeNamespace(timed, &workflowservice.DescribeNamespaceRequest{Namespace: s.namespace}, grpc.WaitForReady(true))
	switch said := status.Convert(err); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case said.Code() == codes.NotFound:
		return fmt.Errorf("the Temporal server at %s has no namespace %q: create it, or correct temporal.namespace", s.address, s.namespace)
	case said.Code() == codes.Unauthenticated || said.Code() == codes.PermissionDenied:
		return fmt.Errorf("the Temporal server at %s refuses access (%s): check NAX_TEMPORAL_API_KEY and temporal.tls", s.address, said.Message())
	case err != nil:
		return fmt.Errorf("no Temporal server answers at %s (%s): start one, as with `temporal server start-dev`, or correct --temporal and temporal.tls",
			s.address, said.Message())
	case !found.GetNamespaceInfo().GetCapabilities().GetStandaloneActivities():
		return fmt.Errorf("the Temporal server at %s has no standalone activities: use version 1.31 or later, with activity.enableStandalone set", s.address)
	}
	return nil
}

// transportSecurity is TLS wherever a setting implies it, so that an API key never travels in the clear.
func transportSecurity(settings config.Temporal) (credentials.TransportCredentials, error) {
	t := settings.TLS
	if !t.Enabled && settings.APIKey == "" && t.CAFile+t.CertFile+t.KeyFile+t.ServerName == "" {
		return insecure.NewCredentials(), nil
	}
	c := &tls.Config{ServerName: t.ServerName, MinVersion: tls.VersionTLS12}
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
	return credentials.NewTLS(c), nil
}
