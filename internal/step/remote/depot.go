package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"naxos/internal/git"
	"naxos/internal/oid"
	"naxos/internal/plain"
	"naxos/internal/proc"
)

// depot is the git remote through which parcels travel.
type depot struct {
	repo  *git.Repo
	mark  proc.Mark
	url   string
	voice *voice
}

// withoutLogin gives a remote's address as others may see it.
func withoutLogin(address string) string {
	scheme, rest, isURL := strings.Cut(address, "://")
	if !isURL {
		return address
	}
	host, path, _ := strings.Cut(rest, "/")
	if at := strings.LastIndexByte(host, '@'); at >= 0 {
		// Over HTTP, even the user's name is often a token.
		user, _, _ := strings.Cut(host[:at], ":")
		if host = host[at+1:]; strings.Contains(scheme, "ssh") {
			host = user + "@" + host
		}
	}
	path, _, _ = strings.Cut(path, "?")
	return scheme + "://" + host + "/" + path
}

func (d depot) git(ctx context.Context, stdout io.Writer, args ...string) error {
	// Without a lowest speed, git waits for ever on a connection that has died.
	settings := []string{"-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=120", "-c", "core.hooksPath=/dev/null"}
	err := d.repo.Run(ctx, git.Command{Args: append(settings, args...), Env: []string{"LC_ALL=C"}, Stdout: stdout, Mark: d.mark})
	if err == nil {
		return nil
	}
	said := strings.ReplaceAll(err.Error(), d.url, withoutLogin(d.url))
	if u, err := url.Parse(d.url); err == nil && strings.HasPrefix(u.Scheme, "http") {
		password, _ := u.User.Password()
		said = proc.NewRedactor(u.User.Username(), password, u.RawQuery).String(said)
	}
	return errors.New(plain.Line(strings.Join(strings.Fields(said), " "), 600))
}

// list gives the refs that match a pattern.
func (d depot) list(ctx context.Context, pattern string) (map[string]oid.ID, error) {
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no answer in %s", patience))
	defer cancel()
	var out strings.Builder
	err := d.git(ctx, &out, "ls-remote", "--", d.url, pattern)
	refs := map[string]oid.ID{}
	for line := range strings.Lines(out.String()) {
		id, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		refs[ref] = oid.ID(id)
	}
	return refs, err
}

// fetch brings a ref's objects, and changes no ref here.
func (d depot) fetch(ctx context.Context, ref string, options ...string) error {
	return d.git(ctx, nil, slices.Concat(
		[]string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-maintenance", "--no-recurse-submodules"},
		options, []string{"--", d.url, ref})...)
}

// forced is the condition of a push that replaces whatever is there.
const forced = "--force"

// ifStill is the condition of a push that replaces only the ticket's request.
func ifStill(t ticket) string { return fmt.Sprintf("--force-with-lease=%s:%s", t.Ref, t.Commit) }

func (d depot) push(ctx context.Context, condition string, refspecs ...string) error {
	return d.git(ctx, nil, append([]string{
		"push", "--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", condition, "--", d.url,
	}, refspecs...)...)
}

// insist repeats op for as long as the remote is out of reach. A refusal may be a busy lock, so it must come a few times.
func (d depot) insist(ctx context.Context, op func() error) error {
	const mostRefusals = 3
	failures, refusals := 0, 0
	tell := func(err error) {
		if failures++; failures >= mostRefusals {
			d.voice.warn("remote", "the git remote %s cannot be reached; waiting for it (%v)", withoutLogin(d.url), err)
		}
	}
	_, err := persist(ctx, 15*time.Second, tell, func() (none struct{}, err error) {
		if err = op(); err != nil && (strings.Contains(err.Error(), "rejected]") || strings.Contains(err.Error(), "couldn't find remote ref")) {
			if refusals++; refusals >= mostRefusals {
				err = backoff.Permanent(fmt.Errorf("the git remote %s refuses: %w", withoutLogin(d.url), err))
			}
		}
		return none, err
	})
	return err
}
