package proc_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"naxos/internal/proc"
)

func needSandbox(t testing.TB) {
	t.Helper()
	if err := proc.SandboxAvailable(); err != nil {
		missing(t, err)
	}
}

func missing(t testing.TB, err error) {
	t.Helper()
	if os.Getenv("NAXOS_TEST_TOOLS") != "" {
		t.Fatal(err)
	}
	t.Skip(err)
}

// tree makes a folder with the given files, each holding its own name.
func tree(t testing.TB, files ...string) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, name := range files {
		write(t, filepath.Join(root, name), name+"\n")
	}
	return root
}

func confined(s *proc.Sandbox, dir, script string, args ...string) proc.Spec {
	spec := shell(script, args...)
	spec.Dir, spec.Sandbox, spec.Mark = dir, s, newMark()
	return spec
}

func expect(t *testing.T, s *proc.Sandbox, dir string, allowed bool, scripts ...string) {
	t.Helper()
	for _, script := range scripts {
		if out, err := output(t, confined(s, dir, script)); (err == nil) != allowed {
			t.Errorf("%s: want allowed %t, got %v: %s", script, allowed, err, out)
		}
	}
}

func TestTheLongestPathDecides(t *testing.T) {
	t.Parallel()
	needSandbox(t)
	root := tree(t, "plain/f", "open/other/f", "open/loose", "open/repo/f", "open/repo/.git/config", "open/repo/.git/store/db",
		"open/repo-2/f", "state/f", "state/work/f", "state/shown/f", "cache/f", "tie/f", "real/key", "one-file")
	must(t, os.Symlink(root+"/state", root+"/open/to-state"))
	must(t, os.Symlink("repo", root+"/open/to-repo"))
	must(t, os.Symlink("real", root+"/linked"))
	in := func(names ...string) (paths []string) {
		for _, name := range names {
			paths = append(paths, filepath.Join(root, name))
		}
		return paths
	}
	s := proc.Sandbox{Writable: in("open", "cache", "tie", "one-file", "absent/x"), Hidden: in("state", "linked", "absent/y")}.
		With(proc.Sandbox{Writable: in("state/work"), ReadOnly: in("open/repo", "state/shown", "tie"), Hidden: in("open/repo/.git/store")})

	expect(t, s, root, true,
		"cat plain/f open/repo/f open/repo/.git/config open/to-repo/f state/work/f state/shown/f tie/f",
		"echo x >open/other/new; echo x >open/loose && echo x >open/repo-2/f && echo x >one-file",
		"mkdir -p state/work/a/b && ln -s f state/work/link && mkfifo state/work/fifo && rm -r state/work/a",
		"ln cache/f state/work/hard && ln state/work/f open/other/hard && mv state/work/hard cache/moved",
		"echo x >/dev/null && echo x >/dev/stderr && head -c 1 /dev/urandom")
	expect(t, s, root, false,
		"echo x >plain/f", "touch plain/new", "rm plain/f", "mv plain/f cache/", "ln plain/f cache/hard", "echo x >tie/f",
		"echo x >open/repo/f", "touch open/repo/new", "mv open/repo open/other/", "echo x >open/to-repo/f", "echo x >state/shown/f",
		"cat open/repo/.git/store/db", "cat state/f", "cat open/to-state/f", "cat real/key", "cat linked/key", "touch state/new",
		"ln -s ../state/f cache/peek && cat cache/peek", "ln state/f cache/stolen")

	// The thread that started those is gone, and with it the restriction.
	for i := range 50 {
		write(t, fmt.Sprint(root, "/plain/", i), "")
		mustOutput(t, shell("cat $1", root+"/state/f"))
	}
}

// Not parallel: other tests' folders would keep changing the temporary folder, and no ruleset would be reused.
func TestEachStartSeesTheFilesAsTheyAreNow(t *testing.T) {
	needSandbox(t)
	home := tree(t, ".ssh/key", "settings", "moved", "projects/work/f")
	s := &proc.Sandbox{Writable: []string{home + "/projects/work", home + "/projects/later"}, Hidden: []string{home + "/.ssh"}}
	// Enough starts for the folders to count as settled, so that both a fresh ruleset and a kept one are tried.
	often := func(allowed bool, script string) { expect(t, s, home, allowed, slices.Repeat([]string{script}, 30)...) }
	often(true, "cat settings moved >projects/work/a")

	write(t, home+"/replacement", "")
	must(t, os.Rename(home+"/replacement", home+"/settings"))
	often(true, "cat settings")

	must(t, os.Rename(home+"/moved", home+"/.ssh/moved"))
	often(false, "cat .ssh/moved")

	must(t, os.Rename(home+"/projects/work", home+"/projects/old"))
	write(t, home+"/projects/work/f", "")
	often(true, "touch projects/work/b && ! touch projects/old/b")

	write(t, home+"/projects/later/f", "")
	often(true, "touch projects/later/b")
}

func TestAPlantedLinkOpensNothing(t *testing.T) {
	t.Parallel()
	needSandbox(t)
	root := tree(t, "cache/go/f", "home/f", "disk/f")
	must(t, os.Symlink(root+"/disk", root+"/home/npm"))
	s := &proc.Sandbox{Writable: []string{root + "/cache", root + "/cache/go", root + "/home/npm"}}
	expect(t, s, root, true, "touch home/npm/the-users-own-link", "rm -r cache/go && ln -s ../home cache/go")
	expect(t, s, root, false, "touch home/new")
}

func TestExplain(t *testing.T) {
	t.Parallel()
	root := tree(t, "work/f", "my data/f", "secret/f")
	s := proc.Sandbox{Writable: []string{root + "/work"}, Hidden: []string{root + "/secret"}}
	for text, path := range map[string]string{
		"touch: cannot touch 'ROOT/my data/x': Permission denied":                          "/my data/x;",
		"mkdir: cannot create directory ‘ROOT/x’: Permission denied":                       "/x;",
		"ok\n/bin/sh: 1: cannot create ROOT/x: Permission denied\nmore /etc":               "/x;",
		"\x1b[31mError: EACCES: permission denied, mkdir 'ROOT/x'\x1b[0m":                  "/x;",
		"PermissionError: [Errno 13] Permission denied: 'ROOT/x'":                          "/x;",
		"    a_test.go:9: open ROOT/x: operation not permitted":                            "/x;",
		"error: failed to open `ROOT/x`\n\nCaused by:\n  Permission denied (os error 13)":  "/x;",
		"java.nio.file.AccessDeniedException: ROOT/x":                                      "/x;",
		"sh: 1: ROOT/work/f: Permission denied":                                            "",
		"cat: ROOT/secret/f: Permission denied":                                            "",
		"git@example.com: Permission denied (publickey).":                                  "",
		"--- FAIL: GET /admin/users: want 200, got 403 permission denied for role 'guest'": "",
		"wrote ROOT/x": "",
	} {
		got := s.Explain(strings.ReplaceAll(text, "ROOT", root))
		if path == "" && got != "" || path != "" && (!strings.Contains(got, root+path) || !strings.Contains(got, "sandbox.writable")) {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

// freshHome gives the test an empty home and no variable that points elsewhere.
func freshHome(t testing.TB) string {
	t.Helper()
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if upper := strings.ToUpper(name); strings.Contains(upper, "CACHE") || strings.HasSuffix(upper, "_HOME") ||
			slices.Contains([]string{"GOPATH", "GOENV", "GOFLAGS", "CARGO_TARGET_DIR"}, name) {
			t.Setenv(name, "")
			must(t, os.Unsetenv(name))
		}
	}
	home := tree(t)
	t.Setenv("HOME", home)
	return home
}

func TestDefaultSandbox(t *testing.T) {
	needSandbox(t)
	home := freshHome(t)
	secrets := []string{".ssh/id", ".nax/config.json", ".gnupg/key", ".config/gh/hosts.yml", ".config/glab-cli/config.yml", ".git-credentials"}
	settings := []string{".profile", ".gitconfig", ".npmrc", ".cargo/config.toml", ".cargo/bin/cargo", "go/bin/tool", "pip/bin/tool", ".gradle/init.gradle"}
	for _, name := range slices.Concat(secrets, settings, []string{"pip/wheels/f", "modules/f"}) {
		write(t, filepath.Join(home, name), "")
	}
	write(t, home+"/goenv", "GOMODCACHE="+home+"/modules\n")
	t.Setenv("GOENV", home+"/goenv")
	t.Setenv("GOCACHE", "off")
	t.Setenv("UV_CACHE_DIR", home)
	t.Setenv("PIP_CACHE_DIR", home+"/pip")
	t.Setenv("PATH", os.Getenv("PATH")+":"+home+"/pip/bin")
	s := proc.DefaultSandbox()

	expect(t, &s, home, true, "mkdir .cache/new", "touch pip/wheels/new modules/new")
	for _, name := range secrets {
		expect(t, &s, home, false, "cat "+name)
	}
	for _, name := range settings {
		expect(t, &s, home, true, "cat "+name)
		expect(t, &s, home, false, "echo x >>"+name)
	}
}

func TestOrdinaryBuildsWork(t *testing.T) {
	needSandbox(t)
	ask := func(argv ...string) string {
		out, _ := exec.Command(argv[0], argv[1:]...).Output()
		return strings.TrimSpace(string(out))
	}
	// Version managers look in the real home, and Go would compile its whole library for an empty cache.
	goCache := ask("go", "env", "GOCACHE")
	path := strings.Join([]string{
		ask("go", "env", "GOROOT") + "/bin", ask("rustc", "--print", "sysroot") + "/bin",
		filepath.Dir(ask("python3", "-c", "import sys; print(sys.executable)")), os.Getenv("PATH"),
	}, ":")
	freshHome(t)
	t.Setenv("PATH", path)
	t.Setenv("GOCACHE", goCache)
	defaults := proc.DefaultSandbox()

	for tool, project := range map[string]map[string]string{
		"go": {
			"go.mod":  "module m\n",
			"main.go": "package main\nfunc main() { println(\"built\") }\n",
			"run":     "go run .",
		},
		"npm": {
			"package.json":     `{"scripts": {"test": "node -p \"require('dep')\""}}`,
			"dep/package.json": `{"name": "dep", "version": "1.0.0"}`,
			"dep/index.js":     `module.exports = "built"`,
			"run":              "npm pack ./dep && npm install --offline --no-audit ./dep-1.0.0.tgz && npm test",
		},
		"python3": {
			"test_a.py": "import multiprocessing, os, tempfile, unittest\nclass T(unittest.TestCase):\n def test(self):\n" +
				"  multiprocessing.Lock(); tempfile.TemporaryFile().close(); os.openpty(); print('built')\n",
			"run": "python3 -m venv --without-pip .venv && .venv/bin/python -m unittest",
		},
		"cargo": {
			"Cargo.toml":  "[package]\nname = \"m\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
			"src/main.rs": `fn main() { println!("built") }`,
			"run":         "cargo run --offline",
		},
	} {
		t.Run(tool, func(t *testing.T) {
			if _, err := proc.LookPath(tool); err != nil {
				missing(t, err)
			}
			work, tmp := tree(t), tree(t)
			for name, text := range project {
				write(t, filepath.Join(work, name), text)
			}
			spec := confined(defaults.With(proc.Sandbox{Writable: []string{work, tmp}}), work, project["run"])
			spec.Env = append(spec.Env, "HOME="+os.Getenv("HOME"), "GOCACHE="+goCache, "TMPDIR="+tmp)
			out := mustOutput(t, spec)
			if !strings.Contains(out, "built\n") || strings.Contains(out, "warning") || spec.Sandbox.Explain(out) != "" {
				t.Errorf("got:\n%s", out)
			}
		})
	}
}

func BenchmarkStart(b *testing.B) {
	needSandbox(b)
	path, err := proc.LookPath("true")
	must(b, err)
	freshHome(b)
	root := tree(b, "repo/.git/naxos/db", "work/f", "crowd/repo/f")
	usual := proc.DefaultSandbox().With(proc.Sandbox{
		Writable: []string{root + "/work"}, ReadOnly: []string{root + "/repo"}, Hidden: []string{root + "/repo/.git/naxos"},
	})
	for i := range 1000 {
		must(b, os.Mkdir(fmt.Sprint(root, "/crowd/", i), 0o755))
	}
	crowded := usual.With(proc.Sandbox{Writable: []string{root + "/crowd"}, ReadOnly: []string{root + "/crowd/repo"}})
	b.Run("os-exec", func(b *testing.B) {
		for b.Loop() {
			must(b, (&exec.Cmd{Path: path, Env: []string{}}).Run())
		}
	})
	run := func(name string, mark proc.Mark, s *proc.Sandbox) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(b, proc.Run(b.Context(), proc.Spec{Argv: []string{"true"}, Mark: mark, Sandbox: s}))
			}
		})
	}
	run("plain", "", nil)
	run("marked", newMark(), nil)
	run("confined", newMark(), usual)
	run("confined-beside-1000", newMark(), crowded)
}
