package proc

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// ErrNotFound is wrapped by the error for a program that is not on PATH.
var ErrNotFound = exec.ErrNotFound

// LookPath returns the absolute path of a program on naxos's own PATH.
func LookPath(name string) (string, error) {
	dir, err := filepath.Abs("")
	if err != nil {
		return "", err
	}
	path, err := findProgram(name, dir, searchPath(nil))
	if err != nil {
		return "", &exec.Error{Name: name, Err: err}
	}
	return exec.LookPath(path)
}

// searchPath is the PATH in env, else naxos's own.
func searchPath(env []string) string {
	for _, entry := range slices.Backward(env) {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			return path
		}
	}
	return os.Getenv("PATH")
}

type programKey struct{ name, searchPath string }

// programs remembers where each was found, as a shell does.
var programs sync.Map

// findProgram skips relative folders on PATH, through which a workspace could supply its own git.
func findProgram(name, dir, searchPath string) (string, error) {
	if filepath.IsAbs(name) {
		return name, nil
	}
	if strings.Contains(name, "/") {
		return filepath.Join(dir, name), nil
	}
	key := programKey{name, searchPath}
	known, _ := programs.Load(key)
	if path, ok := known.(string); ok && executable(path) {
		return path, nil
	}
	for _, folder := range filepath.SplitList(searchPath) {
		if path := filepath.Join(folder, name); filepath.IsAbs(path) && executable(path) {
			programs.Store(key, path)
			return path, nil
		}
	}
	return "", ErrNotFound
}

func executable(path string) bool {
	_, err := exec.LookPath(path)
	return err == nil
}
