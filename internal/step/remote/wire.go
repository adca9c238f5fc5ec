package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// Temporal's API is gRPC, of which naxos needs eight unary calls. Its generated packages and the gRPC runtime would
// add 13 MB to the binary, and 10 MiB and 3 ms to every command, so the calls are made with net/http and protowire.

// message is an encoded protocol buffer. The numbers of its fields are those in github.com/temporalio/api.
type message []byte

func (m message) bytes(field protowire.Number, v []byte) message {
	if len(v) == 0 {
		return m
	}
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), v)
}

func (m message) text(field protowire.Number, v string) message { return m.bytes(field, []byte(v)) }

func (m message) number(field protowire.Number, v uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), v)
}

func (m message) duration(field protowire.Number, d time.Duration) message {
	return m.bytes(field, message{}.number(1, uint64(d/time.Second)).number(2, uint64(d%time.Second)))
}

// each gives a field's values: the contents of a string or a message, and else its encoding. It stops at damage.
func (m message) each(field protowire.Number) iter.Seq[message] {
	return func(yield func(message) bool) {
		for rest := m; len(rest) > 0; {
			number, kind, size := protowire.ConsumeField(rest)
			if size < 0 {
				return
			}
			_, _, tag := protowire.ConsumeTag(rest)
			value := rest[tag:size]
			if kind == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			if rest = rest[size:]; number == field && !yield(value) {
				return
			}
		}
	}
}

// at follows fields into nested messages, and gives nil if one is not there.
func (m message) at(path ...protowire.Number) message {
	if len(path) == 0 {
		return m
	}
	for value := range m.each(path[0]) {
		return value.at(path[1:]...)
	}
	return nil
}

func (m message) asNumber() uint64 {
	v, _ := protowire.ConsumeVarint(m)
	return v
}

func (m message) asDuration() time.Duration {
	return time.Duration(m.at(1).asNumber())*time.Second + time.Duration(m.at(2).asNumber())
}

// code is a gRPC status.
type code int

const (
	invalidArgument    code = 3
	deadlineExceeded   code = 4
	notFound           code = 5
	alreadyExists      code = 6
	permissionDenied   code = 7
	failedPrecondition code = 9
	unimplemented      code = 12
	unavailable        code = 14
	unauthenticated    code = 16
)

// rpcError is a call that failed, on the way or at the server.
type rpcError struct {
	code code
	said string
}

func (e *rpcError) Error() string { return e.said }

func codeOf(err error) code {
	if e, ok := errors.AsType[*rpcError](err); ok {
		return e.code
	}
	return 0
}

// endpoint is where calls go.
type endpoint struct {
	transport *http.Transport
	// origin is a URL with no path. headers go with every call.
	origin  string
	headers http.Header
}

func (e endpoint) call(ctx context.Context, method string, in message) (message, error) {
	const longPoll = 70 // seconds; the server answers within a minute
	const prefix, largest = 5, 4 << 20
	ctx, cancel := context.WithTimeout(ctx, longPoll*time.Second)
	defer cancel()
	frame := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(in))), in...)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost,
		e.origin+"/temporal.api.workflowservice.v1.WorkflowService/"+method, bytes.NewReader(frame))
	if err != nil {
		return nil, &rpcError{invalidArgument, err.Error()}
	}
	request.Header = e.headers.Clone()
	request.Header.Set("Content-Type", "application/grpc")
	request.Header.Set("Te", "trailers")
	request.Header.Set("Grpc-Timeout", fmt.Sprint(longPoll, "S"))

	response, err := e.transport.RoundTrip(request)
	if err == nil {
		frame, err = io.ReadAll(io.LimitReader(response.Body, largest))
		_ = response.Body.Close()
	}
	if ctx.Err() != nil {
		return nil, &rpcError{deadlineExceeded, "no answer in time"}
	} else if err != nil {
		return nil, &rpcError{unavailable, err.Error()}
	}
	// A refusal has no body, and then its trailers are its headers.
	trailer := func(name string) string { return cmp.Or(response.Trailer.Get(name), response.Header.Get(name)) }
	status, err := strconv.Atoi(trailer("Grpc-Status"))
	switch {
	case response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden:
		return nil, &rpcError{permissionDenied, "HTTP " + response.Status}
	case err != nil:
		return nil, &rpcError{unavailable, "HTTP " + response.Status + " with no gRPC status"}
	case status != 0:
		said, _ := url.PathUnescape(trailer("Grpc-Message"))
		return nil, &rpcError{code(status), cmp.Or(said, fmt.Sprint("gRPC status ", status))}
	case len(frame) < prefix || frame[0] != 0 || int(binary.BigEndian.Uint32(frame[1:])) != len(frame)-prefix:
		return nil, &rpcError{unavailable, "a damaged answer"}
	}
	return frame[prefix:], nil
}
