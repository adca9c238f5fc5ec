package proc

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// DefaultSandbox lets build tools write their caches and hides the user's credentials.
// A confined tool could not create its cache's folder, so that is done here for the tools that are installed.
func DefaultSandbox() Sandbox {
	home, _ := os.UserHomeDir()
	settings := folder("XDG_CONFIG_HOME", home, ".config")
	s := Sandbox{
		Writable: []string{"/tmp"},
		Hidden: absolute(
			under(home, ".ssh"), under(home, ".nax"), under(home, ".gnupg"), os.Getenv("GNUPGHOME"),
			under(home, ".git-credentials"), under(settings, "git/credentials"),
			under(home, ".git-credential-cache"),
			folder("GH_CONFIG_DIR", settings, "gh"), folder("GLAB_CONFIG_DIR", settings, "glab-cli"),
		),
	}
	if runtime.GOOS == "darwin" {
		s.Writable = append(s.Writable, "/private/var/folders") // where Apple's tools keep files whatever TMPDIR says
		s.Hidden = append(s.Hidden, absolute(under(home, "Library/Application Support/glab-cli"))...)
	}
	for _, c := range caches(home) {
		s.Writable = append(s.Writable, c.prepare(home)...)
	}

	// What is on PATH or in the home folder later runs outside the sandbox, even if it lies in a cache or /tmp.
	for _, path := range absolute(append(filepath.SplitList(os.Getenv("PATH")), home)...) {
		inside := slices.ContainsFunc(s.Writable, func(w string) bool { return within(path, w) })
		if inside && path != "/tmp" && exists(path) {
			s.ReadOnly = append(s.ReadOnly, path)
		}
	}
	return s
}

// cache is where a tool writes outside the project.
type cache struct {
	// tool is the program for which missing paths are created; "" for always.
	tool           string
	folders, files []string
}

func caches(home string) []cache {
	xdg := folder("XDG_CACHE_HOME", home, ".cache")
	system, data := xdg, folder("XDG_DATA_HOME", home, ".local/share")
	if runtime.GOOS == "darwin" {
		system, data = under(home, "Library/Caches"), under(home, "Library")
	}
	env, goEnv := os.Getenv, goSettings()
	gopath, _, _ := strings.Cut(cmp.Or(goEnv("GOPATH"), under(home, "go")), ":")
	cargo, rustup := folder("CARGO_HOME", home, ".cargo"), folder("RUSTUP_HOME", home, ".rustup")
	gradle := folder("GRADLE_USER_HOME", home, ".gradle")
	return []cache{
		{folders: []string{xdg, system}},
		{tool: "go", folders: []string{
			goEnv("GOCACHE"), goEnv("GOTMPDIR"), cmp.Or(goEnv("GOMODCACHE"), under(gopath, "pkg/mod")), under(gopath, "pkg/sumdb"),
			env("GOLANGCI_LINT_CACHE"),
		}},
		{tool: "npm", folders: []string{cmp.Or(env("npm_config_cache"), folder("NPM_CONFIG_CACHE", home, ".npm")), env("COREPACK_HOME")}},
		{tool: "pnpm", folders: []string{cmp.Or(env("npm_config_store_dir"), under(folder("PNPM_HOME", data, "pnpm"), "store"))}},
		{tool: "yarn", folders: []string{env("YARN_CACHE_FOLDER"), folder("YARN_GLOBAL_FOLDER", home, ".yarn/berry")}},
		{tool: "bun", folders: []string{folder("BUN_INSTALL_CACHE_DIR", folder("BUN_INSTALL", home, ".bun"), "install/cache")}},
		{folders: []string{env("PIP_CACHE_DIR"), env("UV_CACHE_DIR"), env("POETRY_CACHE_DIR")}},
		{
			tool:    "cargo",
			folders: []string{under(cargo, "registry"), under(cargo, "git"), env("CARGO_TARGET_DIR")},
			files:   []string{under(cargo, ".package-cache"), under(cargo, ".package-cache-mutate")},
		},
		{tool: "rustup", folders: []string{under(rustup, "tmp"), under(rustup, "downloads")}},
		{tool: "mvn", folders: []string{under(home, ".m2/repository"), under(home, ".m2/wrapper")}},
		// Gradle usually comes with the project, and needs only Java.
		{tool: "javac", folders: []string{
			under(gradle, "caches"), under(gradle, "wrapper"), under(gradle, "daemon"), under(gradle, "native"),
			under(gradle, "notifications"), under(gradle, "workers"), under(gradle, ".tmp"),
		}},
	}
}

// prepare returns the cache's paths, less any that a variable points at the whole home folder.
func (c cache) prepare(home string) []string {
	folders := slices.DeleteFunc(absolute(c.folders...), func(path string) bool { return within(home, path) })
	files := absolute(c.files...)
	paths := slices.Concat(folders, files)
	if !slices.ContainsFunc(paths, func(path string) bool { return !exists(path) }) {
		return paths
	}
	if _, err := LookPath(c.tool); c.tool != "" && err != nil {
		return paths
	}
	// Where this fails, the tool would fail outside the sandbox too, and says so better.
	for _, path := range folders {
		_ = os.MkdirAll(path, 0o750)
	}
	for _, path := range files {
		if f, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o600); err == nil {
			_ = f.Close()
		}
	}
	return paths
}

// goSettings looks a setting up as the go command does: in the environment, then in what `go env -w` wrote.
func goSettings() func(name string) string {
	settings, _ := os.UserConfigDir()
	written, _ := os.ReadFile(folder("GOENV", settings, "go/env"))
	return func(name string) string {
		_, rest, _ := strings.Cut("\n"+string(written), "\n"+name+"=")
		value, _, _ := strings.Cut(rest, "\n")
		return cmp.Or(os.Getenv(name), value)
	}
}

// folder is the path in a variable, else name under parent.
func folder(variable, parent, name string) string {
	return cmp.Or(os.Getenv(variable), under(parent, name))
}

// under is "" for an unknown parent.
func under(parent, name string) string {
	if parent == "" {
		return ""
	}
	return filepath.Join(parent, name)
}

// absolute leaves out unset and relative paths, such as GOCACHE=off.
func absolute(paths ...string) []string {
	var kept []string
	for _, path := range paths {
		if filepath.IsAbs(path) {
			kept = append(kept, filepath.Clean(path))
		}
	}
	return kept
}
