package generate

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"naxos/internal/plan"
	"naxos/internal/prompt"
)

// source is the instructions for one folder. Agents read the root's as well, so a package's repeat none of them.
type source struct {
	workdir string // empty for the root
	from    string // where to edit the text
	text    string
}

func readSources(root string, dir plan.Dir, o Options) ([]source, error) {
	if o.Package != "" && !o.AllPackages {
		s, err := readPackage(root, dir, o.Package)
		return []source{s}, err
	}
	var sources []source
	top, err := readRoot(dir)
	if err != nil {
		return nil, err
	}
	if top.text != "" {
		sources = append(sources, top)
	}
	if o.AllPackages {
		contexts, err := doublestar.Glob(os.DirFS(string(dir)), "mono/*/**/context.md",
			doublestar.WithFilesOnly(), doublestar.WithNoHidden(), doublestar.WithNoFollow(), doublestar.WithFailOnIOErrors())
		if err != nil {
			return nil, err
		}
		for _, context := range contexts {
			s, err := readPackage(root, dir, strings.TrimPrefix(path.Dir(context), "mono/"))
			if err != nil {
				return nil, err
			}
			sources = append(sources, s)
		}
	}
	if sources == nil {
		return nil, fmt.Errorf("there is nothing to generate from: describe the project in %s", shown(dir, "context.md"))
	}
	return sources, nil
}

func readRoot(dir plan.Dir) (source, error) {
	s := source{from: shown(dir, "context.md")}
	rules, err := prompt.Rules(dir)
	if err != nil {
		return s, err
	}
	if len(rules) > 0 {
		s.from += " and " + shown(dir, "rules")
	}
	names := []string{"context.md"}
	for _, rule := range rules {
		names = append(names, path.Join("rules", rule))
	}
	var parts []string
	for _, name := range names {
		text, err := read(dir, name)
		if err != nil {
			return s, err
		}
		if text != "" {
			parts = append(parts, text)
		}
	}
	s.text = strings.Join(parts, "\n")
	return s, nil
}

func readPackage(root string, dir plan.Dir, workdir string) (source, error) {
	workdir = path.Clean(workdir)
	name := path.Join("mono", workdir, "context.md")
	s := source{workdir: workdir, from: shown(dir, name)}
	// Opening through the root refuses .. and links that lead out of it.
	folder, err := os.OpenInRoot(root, workdir+"/.")
	if err != nil || workdir == "." {
		return s, fmt.Errorf("the package %q is not a folder inside the project: give its path from the root, as under %s", workdir, shown(dir, "mono"))
	}
	_ = folder.Close()
	if s.text, err = read(dir, name); err == nil && s.text == "" {
		return s, fmt.Errorf("there is nothing to generate from: describe the package in %s", s.from)
	}
	return s, err
}

// read gives a file's text as prompts hold it, ending in one line break unless it is empty or missing.
func read(dir plan.Dir, name string) (string, error) {
	text, err := prompt.ReadText(filepath.Join(string(dir), name))
	if text == "" {
		return "", err
	}
	return text + "\n", nil
}

func shown(dir plan.Dir, name string) string { return path.Join(filepath.Base(string(dir)), name) }
