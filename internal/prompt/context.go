package prompt

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/textfile"
)

const (
	maxSources = 20
	maxDone    = 8
)

// addContext chooses the project's text and files for one call, within the budget.
func (b *Builder) addContext(v *view) error {
	if v.Role == policy.Router {
		return nil // it rates stories by their own text
	}
	budget := b.settings.Context.MaxTokens * bytesPerToken
	for _, p := range b.project {
		budget -= len(p.Text)
	}

	packageText := b.packages[v.Story.Workdir]
	v.Extra = slices.Clone(v.Extra)
	b.readSources(v)
	texts := []*string{&packageText}
	for i := range v.Extra {
		texts = append(texts, &v.Extra[i])
	}
	for i := range v.Sources {
		texts = append(texts, &v.Sources[i].Text)
	}
	// Names are hints, so each of the three lists of them gets little room, and a simple story's least.
	room := 160
	if v.Story.Routing.Complexity != plan.Simple {
		room *= 4
	}
	room = min(room, budget/12)
	fit(texts, budget-3*room)

	v.Project = b.project
	if packageText != "" {
		v.Project = append(slices.Clip(b.project), passage{"Package " + v.Story.Workdir, packageText})
	}
	v.Extra = slices.DeleteFunc(v.Extra, func(text string) bool { return strings.TrimSpace(text) == "" })
	v.Sources = slices.DeleteFunc(v.Sources, func(p passage) bool {
		if p.Text == "" {
			v.Unshown = append(v.Unshown, p.Name)
		}
		return p.Text == ""
	})
	b.addDone(v, room)
	return b.addRelated(v, room)
}

// readSources reads the story's contextFiles. One that is missing, binary or a folder gets no text.
func (b *Builder) readSources(v *view) {
	for _, file := range v.Story.ContextFiles {
		// Plans name them from the root or from the story's package.
		places := slices.Compact([]string{path.Join(v.Story.Workdir, file), file})
		if slices.ContainsFunc(places, b.ignore.has) {
			continue
		}
		source := passage{Name: file}
		for _, place := range places {
			if v.Files == nil || len(v.Sources) >= maxSources || strings.HasPrefix(place, "../") {
				break
			}
			if data, err := v.Files.Read(place); err == nil {
				if text := string(textfile.Clean(data)); !strings.Contains(text, "\x00") {
					source = passage{place, text}
				}
				break
			}
		}
		v.Sources = append(v.Sources, source)
	}
}

func (b *Builder) addDone(v *view, room int) {
	v.Done = slices.Clone(v.Done[max(len(v.Done)-maxDone, 0):])
	for i := range v.Done {
		share := room / (len(v.Done) - i)
		names := nameList{room: share}
		for _, file := range v.Done[i].Files {
			if names.fits(file) && !b.ignore.has(file) {
				names.add(file)
			}
		}
		v.Done[i].Files = names.names
		room -= share - names.room
	}
}

// nameList holds as many paths as its room allows.
type nameList struct {
	names []string
	room  int
}

func (l *nameList) fits(file string) bool {
	return len(file)+len(", ") <= l.room && !strings.ContainsFunc(file, unicode.IsControl)
}

func (l *nameList) add(file string) {
	l.names = append(l.names, file)
	l.room -= len(file) + len(", ")
}

// addRelated names the files and tests whose paths share words with the story. That saves an agent its first
// searches, so the tree is listed only for the roles that start from nothing, and only if there are words to look for.
func (b *Builder) addRelated(v *view, room int) error {
	if v.Files == nil || room <= 0 || v.Role != policy.Implementer && v.Role != policy.TestWriter {
		return nil
	}
	words := keywords(v.Story)
	if len(words) == 0 {
		return nil
	}
	files, err := v.Files.List()
	if err != nil {
		return fmt.Errorf("list files for the prompt: %w", err)
	}
	related, tests := nameList{room: room}, nameList{room: room}
	for _, file := range bestMatches(files, v.Story.Workdir, words) {
		list := &related
		if v.IsTest != nil && v.IsTest(file) {
			list = &tests
		}
		shown := slices.ContainsFunc(v.Sources, func(p passage) bool { return p.Name == file })
		if list.fits(file) && !shown && !b.ignore.has(file) {
			list.add(file)
		}
	}
	v.Related, v.Tests = related.names, tests.names
	return nil
}

// commonWords say nothing of where a story's code is.
const commonWords = " add all and are can create file fix for from get implement index into main make mod new not remove set should " +
	"support test that the this update use when with "

// keywords gives the telling words of a story's title, and of the names of its files.
func keywords(s plan.Story) (words []string) {
	text := s.Title
	for _, file := range s.ContextFiles {
		stem, _, _ := strings.Cut(path.Base(file), ".")
		text += " " + stem
	}
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }) {
		stem := strings.TrimSuffix(word, "s")
		common := strings.Contains(commonWords, " "+word+" ") || strings.Contains(commonWords, " "+stem+" ")
		if len(stem) >= 3 && !common && !slices.Contains(words, stem) && len(words) < 8 {
			words = append(words, stem)
		}
	}
	return words
}

// bestMatches ranks the files under workdir. A word in a file's name counts twice as much as one in its folders.
func bestMatches(files []string, workdir string, words []string) (best []string) {
	const most = 60
	if workdir != "" {
		workdir += "/"
	}
	byScore := make([][]string, 2*len(words)+1)
	for _, file := range files {
		rest, inPackage := strings.CutPrefix(file, workdir)
		if !inPackage || strings.HasPrefix(file, ".nax/") || strings.HasPrefix(file, "nax/features/") {
			continue
		}
		folders, name := path.Split(strings.ToLower(rest))
		score := 0
		for _, word := range words {
			if strings.Contains(name, word) {
				score += 2
			} else if strings.Contains(folders, word) {
				score++
			}
		}
		if score > 0 && len(byScore[score]) < most {
			byScore[score] = append(byScore[score], file)
		}
	}
	for _, equal := range slices.Backward(byScore) {
		slices.SortStableFunc(equal, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
		best = append(best, equal...)
	}
	return best[:min(len(best), most)]
}
