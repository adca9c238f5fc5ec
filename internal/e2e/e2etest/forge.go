package e2etest

import (
	_ "embed"
	"os"
	"path/filepath"
	"strings"
)

//go:embed gh.sh
var ghScript []byte

// AddForge gives the project a remote, origin, and puts a stand-in for gh first on its PATH.
func (p *Project) AddForge() {
	p.T.Helper()
	remote, bin := filepath.Join(p.Root, "remote.git"), filepath.Join(p.Root, "forge")
	p.Git("clone", "-q", "--bare", ".", remote)
	p.Git("remote", "add", "origin", remote)
	if err := WriteFiles(bin, map[string]string{"gh.sh": string(ghScript)}); err != nil {
		p.T.Fatal(err)
	}
	// A file that this process wrote could be busy, as a parallel test's child may hold it open until it has started.
	if out, err := p.Command("install", "-m", "755", filepath.Join(bin, "gh.sh"), filepath.Join(bin, "gh")).CombinedOutput(); err != nil {
		p.T.Fatalf("%v: %s", err, out)
	}
	for i, entry := range p.Env {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			p.Env[i] = "PATH=" + bin + string(os.PathListSeparator) + path
		}
	}
}

// PullRequest gives the state of the project's pull request ("draft", "ready", or "" for none) and its body.
func (p *Project) PullRequest() (state, body string) {
	read := func(name string) string {
		data, _ := os.ReadFile(filepath.Join(p.Stage, name))
		return strings.TrimSpace(string(data))
	}
	return read("pr.state"), read("pr.body")
}
