// Package workspace keeps the folders in which agents and checks work. They are reused, so that installs and build
// caches stay warm, and each use starts from exactly a tree. What runs in them is left to step.
package workspace

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/gofrs/flock"

	"naxos/internal/git"
	"naxos/internal/oid"
	"naxos/internal/proc"
)

// Kind says who uses a workspace. A check never runs where an agent has been.
type Kind int

// The kinds. Workspaces are numbered so that agents get the odd ones, and checks the even.
const (
	ForAgents Kind = 1
	ForChecks Kind = 2
)

// Pool holds a repository's workspaces. Features that run at once share it, each locking the workspaces it uses.
type Pool struct {
	repo *git.Repo
	dir  string
	mark proc.Mark
	// ignores is the user's global ignore file.
	ignores func() []byte
	// imported are the checkout's folders that the user's Python imports from.
	imported func() []string

	mu   sync.Mutex
	held map[int]*Workspace
	idle []*Workspace
}

// Home is the folder that holds every repository's workspaces: the user's state folder, since agents may write
// to the cache folder.
func Home() (string, error) {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "naxos"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "naxos"), err
}

// NewPool gives the repository's pool under home. Its git processes carry mark.
func NewPool(repo *git.Repo, home string, mark proc.Mark) *Pool {
	sum := sha256.Sum256([]byte(repo.Dir))
	return &Pool{
		repo: repo, dir: filepath.Join(home, fmt.Sprintf("%x", sum[:4])), mark: mark, held: map[int]*Workspace{},
		ignores:  sync.OnceValue(func() []byte { return globalIgnores(repo) }),
		imported: sync.OnceValue(func() []string { return importedFrom(repo.Root, mark) }),
	}
}

// Take gives an idle workspace, or a new one. It prefers one whose installs fit, and then one that holds the tree.
func (p *Pool) Take(kind Kind, tree oid.ID, setups []Setup) (*Workspace, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	best, bestScore := -1, -1
	for i, w := range p.idle {
		if score := w.fit(tree, setups); w.ID%2 == int(kind)%2 && score >= bestScore {
			best, bestScore = i, score
		}
	}
	if best >= 0 {
		w := p.idle[best]
		p.idle = slices.Delete(p.idle, best, best+1)
		if _, err := os.Stat(w.lock.Path()); err == nil {
			return w, nil
		}
		p.drop(w) // someone deleted it
	}
	for id := int(kind); ; id += 2 {
		w, err := p.claim(id)
		if err != nil {
			return nil, err
		} else if w != nil && w.Lease() == nil {
			return w, nil
		} else if w != nil {
			p.drop(w)
		}
	}
}

// Give takes a workspace back. One that still has a lease is set aside, for its edits are not yet saved.
func (p *Pool) Give(w *Workspace) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w.Lease() != nil {
		p.drop(w)
		return
	}
	p.idle = append(p.idle, w)
}

// Visit hands each workspace that no process is using to fn.
func (p *Pool) Visit(fn func(*Workspace) error) error {
	dirs, err := os.ReadDir(p.dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, dir := range dirs {
		if id, notNumber := strconv.Atoi(dir.Name()); notNumber == nil {
			w, claimErr := p.claim(id)
			if err = errors.Join(err, claimErr); w != nil {
				err = errors.Join(err, fn(w))
				p.drop(w)
			}
		}
	}
	return err
}

// Close lets other processes have the workspaces.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, w := range p.held {
		p.drop(w)
	}
	p.idle = nil
}

// claim locks a workspace, making it if need be. It gives nil if the workspace is in use.
func (p *Pool) claim(id int) (*Workspace, error) {
	if p.held[id] != nil {
		return nil, nil
	}
	root := filepath.Join(p.dir, strconv.Itoa(id))
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, fmt.Errorf("make a workspace: %w", err)
	}
	// Tools report real paths, and sandboxes match them.
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(root, "lock"))
	if ok, err := lock.TryLock(); !ok {
		return nil, err
	}
	p.held[id] = open(p, id, root, lock)
	return p.held[id], nil
}

func (p *Pool) drop(w *Workspace) {
	delete(p.held, w.ID)
	_ = w.lock.Close()
}

func globalIgnores(repo *git.Repo) []byte {
	file := repo.Config("core.excludesFile", "path")
	if config := os.Getenv("XDG_CONFIG_HOME"); file == "" && config != "" {
		file = filepath.Join(config, "git", "ignore")
	} else if home, err := os.UserHomeDir(); file == "" && err == nil {
		file = filepath.Join(home, ".config", "git", "ignore")
	}
	patterns, _ := os.ReadFile(file)
	return append(patterns, '\n')
}
