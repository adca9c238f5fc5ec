package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
)

// node is a checked JSON value that remembers where it was written, so that an error or an explanation can name
// the place even after merging. Its readers accept a nil node, which stands for a key that is not there.
type node struct {
	kind   kind
	scalar string // a text's value, or a number's or boolean's JSON
	fields map[string]*node
	items  []*node
	at     place
}

// kind is a JSON type.
type kind string

const (
	object  kind = "object"
	list    kind = "array"
	text    kind = "string"
	number  kind = "number"
	boolean kind = "boolean"
	null    kind = "null"
	refused kind = "refused" // already reported, so later checks let it be
)

// place is a key as written in a file or, with no file, a variable.
type place struct {
	file   *file
	key    string
	offset int
}

func (p place) String() string {
	if p.file == nil {
		return "$" + p.key
	}
	return fmt.Sprintf("%s:%d", p.file.name, 1+bytes.Count(p.file.text[:p.offset], []byte("\n")))
}

func newObject(at place) *node { return &node{kind: object, fields: map[string]*node{}, at: at} }

func newText(s string, at place) *node { return &node{kind: text, scalar: s, at: at} }

// get follows a dotted path of fixed keys. Use field for a key that a user chose, which may hold a dot.
func (n *node) get(path string) *node {
	for key := range strings.SplitSeq(path, ".") {
		n = n.field(key)
	}
	return n
}

func (n *node) field(key string) *node {
	if n == nil {
		return nil
	}
	return n.fields[key]
}

// take removes a value and gives it.
func (n *node) take(path string) *node {
	if parent, key, nested := strings.Cut(path, "."); nested {
		return n.field(parent).take(key)
	}
	value := n.field(path)
	if value != nil {
		delete(n.fields, path)
	}
	return value
}

// fill sets a value unless there is one already, and reports whether it did.
func (n *node) fill(value *node, path ...string) bool {
	if value == nil || n == nil || n.kind != object {
		return false
	}
	if len(path) > 1 {
		n.fill(newObject(value.at), path[0])
		return n.field(path[0]).fill(value, path[1:]...)
	}
	if n.fields[path[0]] != nil {
		return false
	}
	n.fields[path[0]] = value
	return true
}

func (n *node) is(k kind) bool { return n != nil && n.kind == k }

func (n *node) text() string {
	if !n.is(text) {
		return ""
	}
	return n.scalar
}

func (n *node) isTrue() bool  { return n.is(boolean) && n.scalar == "true" }
func (n *node) isFalse() bool { return n.is(boolean) && n.scalar == "false" }

func (n *node) list() []*node {
	if n == nil {
		return nil
	}
	return n.items
}

// members yields an object's members by name. They may be changed meanwhile.
func (n *node) members() iter.Seq2[string, *node] {
	return func(yield func(string, *node) bool) {
		if n == nil {
			return
		}
		for _, key := range slices.Sorted(maps.Keys(n.fields)) {
			if !yield(key, n.fields[key]) {
				return
			}
		}
	}
}

// merge lays over on base and leaves both as they were: objects merge key by key, null takes an inherited value
// away, and anything else replaces it.
func merge(base, over *node) *node {
	if over == nil {
		base, over = nil, base
	}
	if over == nil || over.kind == null {
		return nil
	}
	merged := *over
	merged.items = nil
	for _, item := range over.items {
		merged.items = append(merged.items, merge(nil, item))
	}
	if over.kind != object {
		return &merged
	}
	merged.fields = map[string]*node{}
	for key, value := range base.members() {
		if over.field(key) == nil {
			merged.fill(merge(nil, value), key)
		}
	}
	for key, value := range over.fields {
		merged.fill(merge(base.field(key), value), key)
	}
	return &merged
}

// decode lays n over what target already holds.
func (n *node) decode(target any) error {
	data, err := json.Marshal(n.plain())
	if err != nil {
		return err
	}
	return json.Unmarshal(data, target)
}

// plain gives n in the types of encoding/json.
func (n *node) plain() any {
	switch {
	case n.is(object):
		fields := make(map[string]any, len(n.fields))
		for key, value := range n.fields {
			fields[key] = value.plain()
		}
		return fields
	case n.is(list):
		items := make([]any, len(n.items))
		for i, item := range n.items {
			items[i] = item.plain()
		}
		return items
	case n.is(text):
		return n.scalar
	case n.is(number), n.is(boolean):
		return json.RawMessage(n.scalar)
	}
	return nil
}
