package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"naxos/internal/config"
	"naxos/internal/engine"
	"naxos/internal/land"
	"naxos/internal/oid"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/store"
)

func init() { register(cleanCommand) }

func cleanCommand(a *app) *cobra.Command {
	var feature string
	var unlanded bool
	cmd := &cobra.Command{
		Use: "clean", GroupID: groupSteer, Args: cobra.NoArgs,
		Short: "Free the space that workspaces, and the work and logs of landed stories, take",
		Long: `Clean deletes the project's idle workspaces, and the refs and logs of stories that have landed. It first saves the edits
that a killed run left. Branches, progress and work that has not landed are kept.`,
		Example: `  naxos clean
  naxos clean -f login --unlanded     also give up the work that did not land`,
		RunE: a.withProject(func(_ *cobra.Command, p *project, _ []string) error {
			c, err := p.clean(feature, unlanded)
			if err != nil {
				return err
			}
			return show(a, c, c.print)
		}),
	}
	a.featureFlag(cmd, &feature)
	cmd.Flags().Lookup("feature").Usage = "clean only the feature of this `name`"
	cmd.Flags().BoolVar(&unlanded, "unlanded", false, "also delete work that has not landed; such stories start afresh")
	return cmd
}

// cleaning counts what clean has deleted, and lists what it has not.
type cleaning struct {
	Workspaces int        `json:"workspaces"`
	Refs       int        `json:"refs"`
	Logs       int        `json:"logs"`
	Kept       []keptWork `json:"kept"`
}

// keptWork is where the unlanded work of a story is.
type keptWork struct {
	Feature string `json:"feature"`
	Story   string `json:"storyId"`
	// Refs are in the order of the story's calls.
	Refs []string `json:"refs"`
}

func (c *cleaning) print(w io.Writer) error {
	say(w, "Deleted %s, %s and %s.", plain.Count(c.Workspaces, "workspace", "workspaces"), plain.Count(c.Refs, "ref", "refs"), plain.Count(c.Logs, "log", "logs"))
	for _, k := range c.Kept {
		say(w, "Kept the work of %s in %s, which has not landed: git show %s", k.Story, k.Feature, k.Refs[len(k.Refs)-1])
	}
	if len(c.Kept) > 0 {
		say(w, "`naxos clean --unlanded` deletes that too.")
	}
	return nil
}

func (p *project) clean(only string, unlanded bool) (*cleaning, error) {
	st, err := p.store()
	if err != nil {
		return nil, err
	}
	runs, err := st.Runs(only, -1)
	if err != nil {
		return nil, err
	}
	features := map[string]bool{}
	for _, run := range runs {
		features[run.Feature] = true
	}
	if only != "" && len(features) == 0 {
		if _, err := os.Stat(p.nax.Feature(only)); plan.CheckName(only) != nil || err != nil {
			return nil, fmt.Errorf("there is no feature %q: `naxos features list` shows them", only)
		}
	}
	s := &session{project: p}
	defer s.close()
	// Nothing is deleted until every feature is known to be idle.
	for feature := range features {
		unlock, err := st.Lock(feature)
		if err != nil {
			return nil, err
		}
		s.onClose(unlock)
	}
	// It starts no agent and no check, so broken settings need not keep it from working.
	local, err := p.localRunner(&config.Loaded{}, "", nil, nil)
	if err != nil {
		return nil, err
	}
	s.onClose(local.Close)
	c := &cleaning{Kept: []keptWork{}}
	for _, feature := range slices.Sorted(maps.Keys(features)) {
		if _, err := s.own(feature); err != nil {
			return nil, err
		}
		if err := local.Salvage(feature); err != nil {
			return nil, err
		}
		if err := p.cleanFeature(c, st, feature, unlanded); err != nil {
			return nil, err
		}
	}
	c.Workspaces, err = local.DeleteWorkspaces()
	return c, err
}

func (p *project) cleanFeature(c *cleaning, st *store.Store, feature string, unlanded bool) error {
	rows, err := st.Stories(feature)
	if err != nil {
		return err
	}
	landed, err := p.landedStories(st, feature, rows)
	if err != nil {
		return err
	}
	refs, err := p.repo.Refs(land.WorkRefs(feature))
	if err != nil {
		return err
	}
	ids, kept := map[string]string{}, map[string][]string{}
	for _, row := range rows {
		ids[plan.Slug(row.ID)] = row.ID
	}
	var spent []string
	for ref := range refs {
		id, _, _ := strings.Cut(strings.TrimPrefix(ref, land.WorkRefs(feature)), "/")
		if ids[id] != "" {
			id = ids[id]
		}
		if unlanded || landed[id] {
			spent = append(spent, ref)
		} else {
			kept[id] = append(kept[id], ref)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(kept)) {
		slices.SortFunc(kept[id], byCall)
		c.Kept = append(c.Kept, keptWork{feature, id, kept[id]})
	}
	if unlanded {
		if err := startAfresh(st, feature, rows); err != nil {
			return err
		}
	}
	if c.Refs += len(spent); len(spent) > 0 {
		if err := p.repo.DeleteRefs(spent); err != nil {
			return err
		}
	}
	all := unlanded || len(kept) == 0 && len(rows) > 0 && !slices.ContainsFunc(rows, func(row store.Story) bool { return row.Status != plan.Passed })
	return c.deleteLogs(st, feature, landed, all)
}

// byCall orders work refs, whose names end in a run's start time and the call's number in that run.
func byCall(a, b string) int {
	runA, runB := a[:strings.LastIndexByte(a, '-')+1], b[:strings.LastIndexByte(b, '-')+1]
	if runA == runB && len(a) != len(b) {
		return len(a) - len(b)
	}
	return strings.Compare(a, b)
}

// landedStories gives those whose commits are still on the branch or in the checkout's history, or whose change is
// in HEAD. The refs of any other may be all that is left of it.
func (p *project) landedStories(st *store.Store, feature string, rows []store.Story) (map[string]bool, error) {
	branch, _, err := store.BranchOf(feature).Get(st)
	if err != nil || branch.Name == "" {
		return nil, err
	}
	tip, _, err := land.Find(p.repo, branch.Name)
	head, headErr := p.repo.Resolve("HEAD")
	if err := errors.Join(err, headErr); err != nil || head == "" {
		return nil, err
	}
	found := map[string]bool{}
	for _, commit := range slices.DeleteFunc([]oid.ID{tip, head}, func(id oid.ID) bool { return id == "" }) {
		history, err := land.ReadHistory(p.repo, feature, branch.Origin, commit)
		if err != nil {
			return nil, err
		}
		for id := range history.Landed {
			found[id] = true
		}
	}
	tree, err := p.repo.TreeOf(head)
	landed := map[string]bool{}
	for _, row := range rows {
		if landed[row.ID] = row.Commit != "" && found[row.ID]; row.Commit != "" && !found[row.ID] {
			merged, err := p.repo.Pick(tree, row.Work.Base, row.Work.Commit)
			landed[row.ID] = err == nil && merged.Tree == tree
		}
	}
	return landed, err
}

// startAfresh has the stories that would have gone on from their work forget it, since git will now collect it.
func startAfresh(st *store.Store, feature string, rows []store.Story) error {
	return st.Update(func(tx *store.Tx) error {
		for _, row := range rows {
			if ended := row.Status == plan.Passed || row.Status == plan.Failed || row.Status == plan.Skipped; ended || row.Work.Commit == row.Work.Base {
				continue
			}
			tx.Append(store.Event{
				Feature: feature, Story: row.ID, Kind: store.Steer, Message: "starting afresh, as its work was deleted", Record: &policy.Record{Reset: true},
			})
			row.Status, row.Reason, row.Work, row.Attempts = plan.Pending, "", policy.Work{}, 0
			tx.PutStory(feature, row)
		}
		return nil
	})
}

func (c *cleaning) deleteLogs(st *store.Store, feature string, landed map[string]bool, all bool) error {
	if all {
		files, _ := os.ReadDir(st.Path(engine.Logs(feature))) // there may be none
		c.Logs += len(files)
		return os.RemoveAll(st.Path(engine.Logs(feature)))
	}
	_, err := st.Scan(store.Filter{Feature: feature, Kinds: []store.Kind{store.CallEnded, store.Checked}}, func(e store.Event) error {
		if !landed[e.Story] || !strings.HasPrefix(e.Log, engine.Logs(feature)+"/") {
			return nil
		}
		// A call's result lies beside its transcript.
		for _, file := range []string{e.Log, e.Log + ".json"} {
			if err := os.Remove(st.Path(file)); err == nil {
				c.Logs++
			} else if !os.IsNotExist(err) {
				return err
			}
		}
		return nil
	})
	return err
}
