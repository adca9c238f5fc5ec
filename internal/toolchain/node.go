package toolchain

import (
	"cmp"
	"encoding/json"
	"strings"

	"naxos/internal/config"
)

type packageJSON struct {
	PackageManager       string            `json:"packageManager"`
	Scripts              map[string]string `json:"scripts"`
	Dependencies         map[string]string `json:"dependencies"`
	DevDependencies      map[string]string `json:"devDependencies"`
	OptionalDependencies map[string]string `json:"optionalDependencies"`
	Workspaces           json.RawMessage   `json:"workspaces"`
}

// nodeManager is a package manager, with its install for a project that has a lock file and for one that has none.
type nodeManager struct {
	name             string
	locks            []string
	locked, unlocked string
}

var (
	bun  = nodeManager{"bun", []string{"bun.lock", "bun.lockb"}, "bun install --frozen-lockfile", "bun install --no-save"}
	pnpm = nodeManager{"pnpm", []string{"pnpm-lock.yaml"}, "pnpm install --frozen-lockfile", "pnpm install --no-lockfile"}
	yarn = nodeManager{"yarn", []string{"yarn.lock"}, "yarn install --frozen-lockfile", "yarn install --no-lockfile"}
	// Yarn 2 and later have other flags, and cannot install without writing a lock file.
	yarnModern = nodeManager{"yarn", yarn.locks, "yarn install --immutable", "yarn install"}
	npm        = nodeManager{
		"npm", []string{"npm-shrinkwrap.json", "package-lock.json"},
		"npm ci --no-audit --no-fund", "npm install --no-package-lock --no-audit --no-fund",
	}
)

func readPackage(dir folder) (pkg packageJSON, ok bool) {
	text := dir.text("package.json")
	// A field of an odd type spoils only itself, and a broken file is for the package manager to explain.
	_ = json.Unmarshal([]byte(text), &pkg)
	return pkg, text != ""
}

// manager is the one that package.json names, else the one whose lock file is there.
func (pkg packageJSON) manager(dir folder) nodeManager {
	name, version, _ := strings.Cut(pkg.PackageManager, "@")
	for _, m := range []nodeManager{bun, pnpm, yarn, npm} {
		if m.name != name && (name != "" || !dir.has(m.locks...)) {
			continue
		}
		if m.name == yarn.name && (dir.has(".yarnrc.yml") || version != "" && !strings.HasPrefix(version, "1.")) {
			return yarnModern
		}
		return m
	}
	switch {
	case dir.has("bunfig.toml"):
		return bun
	case dir.has("pnpm-workspace.yaml"):
		return pnpm
	}
	return npm
}

func detectNode(dir folder) Project {
	pkg, ok := readPackage(dir)
	if !ok {
		return Project{}
	}
	manager := pkg.manager(dir).name
	script := func(names ...string) string {
		for _, name := range names {
			if body := pkg.Scripts[name]; body != "" && !strings.Contains(body, "no test specified") {
				return manager + " run " + name
			}
		}
		return ""
	}
	p := Project{Language: "Node", Commands: config.Commands{
		Build:     script("build"),
		Typecheck: script("typecheck", "type-check", "check-types", "check:types", "tsc"),
		Lint:      script("lint"),
		LintFix:   script("lint:fix", "lint-fix"),
		Test:      script("test"),
	}}
	if manager == bun.name {
		p.Language, p.Commands.Test = "Bun", cmp.Or(p.Commands.Test, "bun test")
	} else if p.Commands.Test != "" {
		p.Commands.Test = manager + " test"
	}
	if p.Commands.Typecheck == "" && pkg.DevDependencies["typescript"]+pkg.Dependencies["typescript"] != "" && dir.has("tsconfig.json") {
		run := map[string]string{"bun": "bun run", "pnpm": "pnpm exec", "yarn": "yarn run", "npm": "npx --no-install"}
		p.Commands.Typecheck = run[manager] + " tsc --noEmit"
	}
	return p
}

func nodeSetup(dir folder) (command string, inputs []string) {
	pkg, ok := readPackage(dir)
	if !ok {
		return "", nil
	}
	m := pkg.manager(dir)
	inputs = append([]string{"package.json"}, m.locks...)
	needs := len(pkg.Dependencies) + len(pkg.DevDependencies) + len(pkg.OptionalDependencies) + len(pkg.Workspaces)
	switch {
	case needs == 0 && !dir.has("pnpm-workspace.yaml"):
		return "", inputs
	case dir.has(m.locks...):
		return m.locked, inputs
	}
	return m.unlocked, inputs
}
