package remote

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"naxos/internal/git"
	"naxos/internal/plan"
	"naxos/internal/step"
)

// Home is the folder of one worker's clones. A worker that is started again gets it back, and with it its name.
type Home struct {
	Dir  string
	name string
	lock *flock.Flock
}

// ClaimHome takes the first folder under state that no worker is using. It must be released.
func ClaimHome(state string) (*Home, error) {
	for n := 1; ; n++ {
		h := &Home{Dir: filepath.Join(state, "workers", strconv.Itoa(n))}
		if err := os.MkdirAll(h.Dir, 0o700); err != nil {
			return nil, err
		}
		h.lock = flock.New(filepath.Join(h.Dir, "lock"))
		if ok, err := h.lock.TryLock(); err != nil {
			return nil, err
		} else if !ok {
			continue
		}
		// Containers may share a host name, and copies of one disk their files, so the name has both.
		host, _ := os.Hostname()
		id, err := loadKey(filepath.Join(h.Dir, "id"))
		if err != nil {
			h.Release()
			return nil, err
		}
		h.name = plan.Slug(host) + "-" + id.name()[:6]
		return h, nil
	}
}

// Release lets another worker have the folder.
func (h *Home) Release() { _ = h.lock.Close() }

// stepLogs is where a step's logs wait to be handed in, under a clone's folder for logs.
const stepLogs = "steps"

// clone is a worker's repository for one remote. It has no files checked out.
type clone struct {
	local *step.Local
	depot depot

	// mu is held through the first fetch, which brings the whole history.
	mu       sync.Mutex
	fetches  int
	salvaged map[string]bool
}

func (s *shift) clone(t ticket) (*clone, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.clones[t.Remote]; c != nil {
		return c, nil
	}
	dir := filepath.Join(s.Home.Dir, fmt.Sprintf("%.6x", sha256.Sum256([]byte(t.Remote))))
	format := "sha1"
	if len(t.Commit) == 2*sha256.Size {
		format = "sha256"
	}
	// No commit made here lands, so a worker needs no identity of its own.
	for _, args := range [][]string{
		{"init", "--quiet", "--object-format=" + format, dir},
		{"-C", dir, "config", "user.name", "naxos"},
		{"-C", dir, "config", "user.email", "naxos@localhost"},
	} {
		if err := (&git.Repo{Root: s.Home.Dir}).Run(context.Background(), git.Command{Args: args}); err != nil {
			return nil, err
		}
	}
	repo, err := git.Open(dir)
	if err != nil {
		return nil, err
	}
	local, err := s.Local(repo)
	if err != nil {
		repo.Close()
		return nil, err
	}
	_ = os.RemoveAll(filepath.Join(local.Logs, stepLogs)) // those of a worker that was killed
	s.clones[t.Remote] = &clone{local: local, depot: depot{repo, local.Mark, t.Remote, s.voice}, salvaged: map[string]bool{}}
	return s.clones[t.Remote], nil
}

func (c *clone) close() {
	c.local.Close()
	c.local.Repo.Close()
}

// receive fetches a request, and readies the clone for it.
func (c *clone) receive(ctx context.Context, t ticket, files string) (*request, error) {
	if err := c.fetch(ctx, t); err != nil {
		return nil, fmt.Errorf("fetch from the git remote %s: %w", t.Remote, err)
	}
	asked, err := unpack[request](c.local.Repo, t.Commit, requestFile)
	if asked == nil || asked.Call == nil && asked.Check == nil {
		return nil, errors.Join(err, errors.New(t.Ref+" holds no step"))
	}
	site := asked.site()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.salvaged[site.Feature] {
		err = c.local.Salvage(site.Feature)
		c.salvaged[site.Feature] = err == nil
	}
	if len(site.Workspace.Copy) > 0 {
		err = errors.Join(err, c.link(files))
	}
	return asked, err
}

func (c *clone) fetch(ctx context.Context, t ticket) error {
	const tidyEvery = 500
	c.mu.Lock()
	count := c.fetches
	if c.fetches++; count == 0 {
		defer c.mu.Unlock()
	} else {
		c.mu.Unlock()
	}
	if count%tidyEvery == 0 {
		_ = c.depot.git(ctx, nil, "-c", "gc.autoDetach=false", "gc", "--auto", "--quiet") // it only saves room
	}
	if err := c.depot.fetch(ctx, t.Ref); err != nil {
		return err
	}
	_ = c.local.Repo.SetRef("refs/naxos/latest", t.Commit) // it only makes the next fetch smaller
	return nil
}

// link shows a folder's files in the clone's checkout, which is where workspace.copy looks.
func (c *clone) link(files string) error {
	entries, err := os.ReadDir(files)
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), ".git") {
			continue
		}
		target, name := filepath.Join(files, entry.Name()), filepath.Join(c.local.Repo.Root, entry.Name())
		if now, _ := os.Readlink(name); now != target {
			err = errors.Join(err, os.RemoveAll(name), os.Symlink(target, name))
		}
	}
	return err
}
