package plan

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"naxos/internal/textfile"
)

// ErrTooManyStories refuses a plan that is past MaxStories.
var ErrTooManyStories = errors.New("the plan is over the limit of 10,000 stories; split it into several features")

// Load reads a plan in any of the shapes that nax and Ralph write. It opens whatever parses:
// whether the plan can run is for Graph to say. The error for a missing file matches fs.ErrNotExist.
func Load(path string) (*Plan, error) {
	text, err := textfile.Read(path, MaxBytes)
	if err != nil {
		return nil, err
	}
	p, _, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

// Parse is Load for a plan that is not in a file.
func Parse(data []byte) (*Plan, error) {
	if len(data) > MaxBytes {
		return nil, errors.New("the plan is over the limit of 16 MiB; split it into several features")
	}
	p, _, err := parse(textfile.Clean(data))
	return p, err
}

// parse also gives each story's JSON object, which knows its place in text.
func parse(text []byte) (*Plan, []gjson.Result, error) {
	standard, err := textfile.Standard(text)
	if err != nil {
		return nil, nil, err
	}
	root := gjson.ParseBytes(standard)
	top := fieldsOf(root)
	objects := storyObjects(root, top)
	if len(objects) > MaxStories {
		return nil, nil, ErrTooManyStories
	}
	p := &Plan{
		Feature:    scalar(top.first("feature", "name", "project", "projectname", "title")),
		BranchName: scalar(top.first("branchname")),
		Stories:    make([]Story, len(objects)),
	}
	r := storyReader{plan: p}
	for i, object := range objects {
		p.Stories[i] = r.read(object, i+1)
	}
	p.resolveNames()
	if bytes.Contains(text, []byte("\uFFFD")) {
		p.Warnings = append(p.Warnings, "some characters in the plan could not be read; save it as UTF-8")
	}
	p.Warnings = firstFew(p.Warnings, 20)
	return p, objects, nil
}

// storyObjects finds the list of stories. It stops at one past the limit.
func storyObjects(root gjson.Result, top fields) (objects []gjson.Result) {
	add := func(list gjson.Result) {
		if list.IsArray() {
			list.ForEach(func(_, object gjson.Result) bool {
				objects = append(objects, object)
				return len(objects) <= MaxStories
			})
		}
	}
	addFrom := func(f fields) {
		before := len(objects)
		for _, name := range []string{"userstories", "stories", "tasks"} {
			if len(objects) == before {
				add(f.first(name))
			}
		}
	}
	add(root)
	if wrapped := top.first("prd"); wrapped.IsObject() && !top.first("userstories", "stories", "tasks").Exists() {
		top = fieldsOf(wrapped)
	}
	addFrom(top)
	if len(objects) == 0 {
		top.first("phases").ForEach(func(_, phase gjson.Result) bool {
			addFrom(fieldsOf(phase))
			return len(objects) <= MaxStories
		})
	}
	return objects
}

// resolveNames gives dependencies and parents the letter case of the stories that they name,
// and makes a decomposed story without children an ordinary one.
func (p *Plan) resolveNames() {
	ids := make(map[string]string, len(p.Stories))
	for _, s := range p.Stories {
		ids[strings.ToLower(s.ID)] = s.ID
	}
	parents := map[string]bool{}
	for i := range p.Stories {
		s := &p.Stories[i]
		for j, id := range s.Dependencies {
			s.Dependencies[j] = cmp.Or(ids[strings.ToLower(id)], id)
		}
		s.Parent = cmp.Or(ids[strings.ToLower(s.Parent)], s.Parent)
		if s.Parent != s.ID {
			parents[s.Parent] = true
		}
	}
	for i, s := range p.Stories {
		if s.Status == Decomposed && !parents[s.ID] {
			p.Stories[i].Status, p.Stories[i].Marked = Pending, Pending
		}
	}
}

// fields are an object's members in file order.
type fields []field

type field struct {
	key         string // folded
	name, value gjson.Result
}

func fieldsOf(object gjson.Result) fields { return fields(nil).with(object) }

func (f fields) with(object gjson.Result) fields {
	if object.IsObject() {
		object.ForEach(func(name, value gjson.Result) bool {
			f = append(f, field{key(name.Str), name, value})
			return true
		})
	}
	return f
}

// first gives the value of the first of these keys that is there and not null.
// Of a repeated key the last counts, as in other JSON readers.
func (f fields) first(keys ...string) gjson.Result {
	for _, k := range keys {
		for i := len(f) - 1; i >= 0; i-- {
			if f[i].key == k && f[i].value.Type != gjson.Null {
				return f[i].value
			}
		}
	}
	return gjson.Result{}
}

// scalar gives a string, number or boolean as text, and "" for anything else.
func scalar(v gjson.Result) string {
	if v.Type == gjson.JSON {
		return ""
	}
	return strings.TrimSpace(v.String())
}
