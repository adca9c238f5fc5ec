package step

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"naxos/internal/agent"
	"naxos/internal/git"
	"naxos/internal/oid"
	"naxos/internal/proc"
	"naxos/internal/workspace"
)

// Machine is what running steps here takes.
type Machine struct {
	Repo *git.Repo
	// Home is the folder of all workspaces, and Logs the one under which logs are written.
	Home, Logs string
	// Hidden are further paths that nothing confined may read.
	Hidden   []string
	Mark     proc.Mark
	Redactor *proc.Redactor
	Agent    func(name string) (agent.Agent, error)
}

// Local runs steps on this machine.
type Local struct {
	Machine
	pool    *workspace.Pool
	sandbox func() *proc.Sandbox
}

// NewLocal gives a runner that must be closed.
func NewLocal(m Machine) *Local {
	return &Local{
		Machine: m,
		pool:    workspace.NewPool(m.Repo, m.Home, m.Mark),
		sandbox: sync.OnceValue(func() *proc.Sandbox {
			return proc.DefaultSandbox().With(proc.Sandbox{
				ReadOnly: []string{m.Repo.Root, m.Repo.Dir},
				Hidden:   append([]string{m.Home, m.Logs}, m.Hidden...),
			})
		}),
	}
}

// Close gives up the workspaces.
func (l *Local) Close() { l.pool.Close() }

// place is a filled workspace, and the site that it was filled for.
type place struct {
	*workspace.Workspace
	local  *Local
	site   Site
	setups []workspace.Setup
	// failedSetup is set if a setup command did not pass.
	failedSetup *Result
}

// enter takes a workspace and fills it. The place must be left.
func (l *Local) enter(ctx context.Context, kind workspace.Kind, site Site, tree, head oid.ID, log string) (*place, error) {
	setups, err := workspace.Setups(l.Repo, tree, site.Workdir, site.Workspace)
	if err != nil {
		return nil, err
	}
	w, err := l.pool.Take(kind, tree, setups)
	if err != nil {
		return nil, err
	}
	p := &place{Workspace: w, local: l, site: site, setups: setups}
	err = w.Fill(ctx, workspace.Contents{
		Tree: tree, Head: head, Copy: site.Workspace.Copy, Setups: setups,
		RunSetup: func(s workspace.Setup) error {
			result, err := p.run(ctx, Command{Name: Setup, Line: s.Command}, s.Dir, log)
			if err == nil && result.Status != Passed {
				p.failedSetup, err = &result, errSetup
			}
			return err
		},
	})
	if err == nil || errors.Is(err, errSetup) {
		err = p.makeWorkdir()
	}
	if err != nil {
		p.leave()
		return nil, err
	}
	return p, nil
}

var errSetup = errors.New("setup failed")

// makeWorkdir lets a story start a package that is not there yet.
func (p *place) makeWorkdir() error {
	if p.site.Workdir == "" {
		return nil
	}
	root, err := os.OpenRoot(p.Dir)
	if err != nil {
		return err
	}
	return errors.Join(root.MkdirAll(p.site.Workdir, 0o755), root.Close())
}

func (p *place) leave() { p.local.pool.Give(p.Workspace) }

// spec describes a process in a folder of the workspace.
func (p *place) spec(dir string, mayWrite bool, strip []string) proc.Spec {
	id := strconv.Itoa(p.ID)
	env := append(proc.Environ(strip...), "TMPDIR="+p.Temp, "NAX_FEATURE="+p.site.Feature, "NAX_WORKSPACE_ID="+id)
	if folders := p.PythonPath(p.site.Workdir); len(folders) > 0 {
		env = append(env, "PYTHONPATH="+strings.TrimSuffix(strings.Join(append(folders, lookup(env, "PYTHONPATH")), ":"), ":"))
	}
	for _, name := range slices.Sorted(maps.Keys(p.site.Workspace.Env)) {
		value := os.Expand(p.site.Workspace.Env[name], func(variable string) string { return lookup(env, variable) })
		env = append(env, name+"="+value)
	}
	spec := proc.Spec{Dir: filepath.Join(p.Dir, dir), Env: env, Mark: p.local.Mark}
	if !p.site.Sandbox.Enabled {
		return spec
	}
	more := proc.Sandbox{Writable: []string{p.Temp}}
	if mayWrite {
		more.Writable = append(more.Writable, p.Dir)
	} else {
		more.ReadOnly = []string{p.Dir}
	}
	for _, path := range p.site.Sandbox.Writable {
		if rest, ok := strings.CutPrefix(path, "~"); ok {
			path = lookup(env, "HOME") + rest
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(p.local.Repo.Root, path)
		}
		more.Writable = append(more.Writable, path)
	}
	spec.Sandbox = p.local.sandbox().With(more)
	return spec
}

func lookup(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// snapshot gives the workspace's tree. Edits to naxos's own folder are dropped: nothing may rewrite its own checks.
func (l *Local) snapshot(w *workspace.Workspace, from oid.ID) (oid.ID, error) {
	older, err := l.Repo.Lookup(from, "nax/features")
	if err != nil {
		return "", err
	}
	return w.Snapshot(from, func(path string) bool {
		top, _, _ := strings.Cut(path, "/")
		return strings.EqualFold(top, ".nax") || top == "nax" && (older.Exists() || strings.HasPrefix(path, "nax/features/"))
	})
}

// log is a file that no known secret reaches.
type log struct {
	io.WriteCloser
	file *os.File
}

func (l *Local) createLog(name string) (log, error) {
	path := filepath.Join(l.Logs, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return log{}, fmt.Errorf("make a log: %w", err)
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR|os.O_TRUNC, 0o600)
	if err != nil {
		return log{}, fmt.Errorf("make a log: %w", err)
	}
	return log{l.Redactor.Writer(file), file}, nil
}

func (l log) Close() error { return errors.Join(l.WriteCloser.Close(), l.file.Close()) }
