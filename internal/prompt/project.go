package prompt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/textfile"
)

const (
	maxFile       = 16 << 20
	bytesPerToken = 4
)

// loadProject reads the text that all stories share. It may fill three quarters of the budget, and is cut here,
// once: were the cut to depend on the story, no two prompts would start alike.
func (b *Builder) loadProject(dir plan.Dir, root, feature string) error {
	type source struct {
		title, path string
		limit       int
	}
	var sources []source
	if c := b.settings.Constitution; c.Enabled && c.Path != "" {
		if !filepath.IsAbs(c.Path) {
			c.Path = filepath.Join(string(dir), c.Path)
		}
		sources = append(sources, source{"Constitution", c.Path, c.MaxTokens * bytesPerToken})
	}
	rules, err := Rules(dir)
	if err != nil {
		return err
	}
	for _, rule := range rules {
		sources = append(sources, source{"Rules: " + strings.TrimSuffix(rule, path.Ext(rule)), filepath.Join(string(dir), "rules", rule), maxFile})
	}
	sources = append(sources, source{"Project", filepath.Join(string(dir), "context.md"), maxFile})
	if feature != "" {
		sources = append(sources, source{"Feature", dir.ContextPath(feature), maxFile})
	}

	texts, sizes := make([]string, len(sources)), make([]int, len(sources))
	for i, s := range sources {
		if texts[i], err = b.readText(root, s.path); err != nil {
			return err
		}
		sizes[i] = min(len(texts[i]), s.limit)
	}
	share := fairShare(sizes, b.settings.Context.MaxTokens*bytesPerToken*3/4)
	for i, s := range sources {
		setting := "context.maxTokens"
		if s.limit < share {
			setting = "constitution.maxTokens"
		}
		text := cut(texts[i], min(share, s.limit))
		if len(text) < len(texts[i]) {
			b.Warnings = append(b.Warnings, fmt.Sprintf("prompts hold only %d of the %d bytes of %s; shorten it or raise %s", len(text), len(texts[i]), s.path, setting))
		}
		if text != "" {
			b.project = append(b.project, passage{s.title, text})
		}
	}
	return b.loadPackages(root, filepath.Join(string(dir), "mono"))
}

func (b *Builder) loadPackages(root, mono string) error {
	files, err := markdownUnder(mono)
	if err != nil {
		return err
	}
	b.packages = map[string]string{}
	for _, file := range files {
		if workdir, ok := strings.CutSuffix(file, "/context.md"); ok {
			if b.packages[workdir], err = b.readText(root, filepath.Join(mono, file)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Rules lists the project's rule files in order, by their paths under its rules folder.
func Rules(dir plan.Dir) ([]string, error) { return markdownUnder(filepath.Join(string(dir), "rules")) }

// markdownUnder lists the Markdown files below a folder, which need not exist, in order.
func markdownUnder(dir string) (files []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && strings.EqualFold(path.Ext(file), ".md") {
			files = append(files, file)
		}
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read %s: %w", dir, err)
	}
	return files, nil
}

// readText gives "" for a file that is missing or ignored.
func (b *Builder) readText(root, file string) (string, error) {
	if rel, err := filepath.Rel(root, file); err == nil && b.ignore.has(filepath.ToSlash(rel)) {
		return "", nil
	}
	return ReadText(file)
}

// ReadText gives a rule or a context file as agents are shown it, and "" if it is missing.
func ReadText(file string) (string, error) {
	text, err := textfile.Read(file, maxFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return withoutFrontMatter(strings.TrimSpace(plain.Text(string(text)))), err
}

// withoutFrontMatter drops the header that nax's rules carry, but for the paths that they apply to.
func withoutFrontMatter(text string) string {
	rest, opened := strings.CutPrefix(text, "---\n")
	header, body, closed := strings.Cut(rest+"\n", "\n---\n")
	if !opened || !closed {
		return text
	}
	var key string
	scopes := map[string][]string{}
	for line := range strings.Lines(header) {
		value, item := strings.CutPrefix(strings.TrimSpace(line), "- ")
		if !item {
			key, value, _ = strings.Cut(value, ":")
		}
		if value = strings.Trim(value, ` "'[]`); value != "" {
			scopes[key] = append(scopes[key], strings.NewReplacer(`"`, "", "'", "").Replace(value))
		}
	}
	if len(scopes) == 0 {
		return text // prose between two rules
	}
	body = strings.TrimSpace(body)
	for _, key := range []string{"appliesTo", "paths"} {
		if len(scopes[key]) > 0 {
			return "Applies to: " + strings.Join(scopes[key], ", ") + "\n" + body
		}
	}
	return body
}
