package workspace

import (
	"bytes"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"naxos/internal/git"
	"naxos/internal/proc"
)

func isPythonProject(entries map[string]git.Entry) bool {
	return entries["pyproject.toml"].Exists() || entries["setup.py"].Exists() || entries["setup.cfg"].Exists()
}

// PythonPath gives the workspace's folders that Python must look in first, for work in workdir. After `pip install -e .`
// it would otherwise import the user's checkout, and tests would judge that code in place of the tree.
func (w *Workspace) PythonPath(workdir string) (folders []string) {
	if len(w.python) == 0 {
		return nil
	}
	var sources []string
	for _, project := range w.python {
		// The tests may use an interpreter that cannot be asked, so the usual layout counts whatever is installed.
		src := path.Join(project, "src")
		if _, err := os.Stat(filepath.Join(w.Dir, src, "__init__.py")); err != nil && (project == "" || project == workdir) {
			sources = append(sources, src)
		}
	}
	for _, source := range append(sources, w.pool.imported()...) {
		folder := filepath.Join(w.Dir, source)
		if info, err := os.Stat(folder); err == nil && info.IsDir() && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// listImports prints where Python finds code. Editable installs add to the path, or to a finder's own mapping.
const listImports = `import os, sys
found = sys.path[1:]
for name, module in list(sys.modules.items()):
    if name.startswith("__editable__"):
        found += map(os.path.dirname, getattr(module, "MAPPING", {}).values())
print("\0".join(map(os.path.realpath, found)), end="")`

// importedFrom gives the folders of the checkout, other than installs, from which the user's Python imports.
func importedFrom(checkout string, mark proc.Mark) (folders []string) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	var out bytes.Buffer
	// With no Python, nothing is imported.
	_ = proc.Run(ctx, proc.Spec{Argv: []string{"python3", "-c", listImports}, Dir: checkout, Env: proc.Environ(), Stdout: &out, Mark: mark})
	for found := range strings.SplitSeq(out.String(), "\x00") {
		if folder, err := filepath.Rel(checkout, found); err == nil && filepath.IsLocal(folder) && !strings.Contains(folder, "lib/python") {
			folders = append(folders, folder)
		}
	}
	return folders
}
