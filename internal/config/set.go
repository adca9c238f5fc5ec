package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"naxos/internal/textfile"
)

// Set gives the key at keyPath a value, and leaves the rest of the file as it is, comments included. It makes the
// file with perm if there is none. A perm that is the owner's alone is given to an existing file too, before the
// value is written, since that value is a secret.
func Set(path string, perm fs.FileMode, keyPath []string, value json.RawMessage) error {
	_, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = textfile.Write(path, []byte("{}\n"), perm)
	case err == nil && perm&0o077 == 0:
		err = os.Chmod(path, perm)
	}
	if err != nil {
		return err
	}
	return textfile.Edit(path, maxFileBytes, func(text []byte) ([]byte, error) {
		if _, err := textfile.Standard(text); err != nil {
			return nil, err
		}
		root, err := hujson.Parse(text)
		if err != nil {
			return nil, err
		}
		if err := layoutOf(root, text).set(&root, keyPath, value, 0); err != nil {
			return nil, fmt.Errorf("set %s: %w", strings.Join(keyPath, "."), err)
		}
		return root.Pack(), nil
	})
}

// layout is a file's own line end and indentation, which new lines follow.
type layout struct{ newline, indent string }

func layoutOf(root hujson.Value, text []byte) layout {
	l := layout{"\n", "  "}
	if bytes.Contains(text, []byte("\r\n")) {
		l.newline = "\r\n"
	}
	if o, ok := root.Value.(*hujson.Object); ok && len(o.Members) > 0 {
		before := o.Members[0].Name.BeforeExtra
		if i := bytes.LastIndexByte(before, '\n'); i >= 0 && len(bytes.TrimSpace(before[i:])) == 0 {
			l.indent = cmp.Or(string(before[i+1:]), l.indent)
		}
	}
	return l
}

func (l layout) set(v *hujson.Value, keyPath []string, value json.RawMessage, depth int) error {
	margin := strings.Repeat(l.indent, depth)
	if len(keyPath) == 0 {
		var indented bytes.Buffer
		if err := json.Indent(&indented, value, margin, l.indent); err != nil {
			return err
		}
		parsed, err := hujson.Parse(bytes.ReplaceAll(indented.Bytes(), []byte("\n"), []byte(l.newline)))
		v.Value = parsed.Value
		return err
	}
	if v.Value.Kind() == 'n' {
		v.Value = &hujson.Object{}
	}
	o, ok := v.Value.(*hujson.Object)
	if !ok {
		return fmt.Errorf("the value that should hold %q is not an object; fix or remove it", keyPath[0])
	}
	// Of a key written twice, the last is the one in force.
	for i, member := range slices.Backward(o.Members) {
		if strings.EqualFold(member.Name.Value.(hujson.Literal).String(), keyPath[0]) {
			return l.set(&o.Members[i].Value, keyPath[1:], value, depth+1)
		}
	}
	return l.set(l.add(o, keyPath[0], margin), keyPath[1:], value, depth+1)
}

// add appends a null member on a line of its own. Comments at the object's end stay with the member they follow.
func (l layout) add(o *hujson.Object, name, margin string) *hujson.Value {
	member := hujson.ObjectMember{
		Name:  hujson.Value{Value: hujson.String(name)},
		Value: hujson.Value{Value: hujson.Literal("null"), BeforeExtra: hujson.Extra(" ")},
	}
	member.Name.BeforeExtra = slices.Concat(bytes.TrimRight(o.AfterExtra, " \t\r\n"), []byte(l.newline+margin+l.indent))
	if n := len(o.Members); n > 0 && o.Members[n-1].Value.AfterExtra != nil {
		member.Value.AfterExtra = hujson.Extra{} // keeps the trailing comma
	}
	o.Members, o.AfterExtra = append(o.Members, member), hujson.Extra(l.newline+margin)
	return &o.Members[len(o.Members)-1].Value
}
