package plan

import (
	"bytes"
	"strconv"

	"github.com/tidwall/gjson"

	"naxos/internal/textfile"
)

// Change moves a story from the status that naxos last saw in the file to a new one.
type Change struct{ From, To Status }

// Mirror writes progress into a plan, atomically, and keeps every other byte. Each changed story's markers agree
// afterwards. A story whose status is no longer From was edited by the user: it is left alone, and returned in kept
// with the status that it has. An id that is not in the file is passed over.
func Mirror(path string, changes map[string]Change) (kept map[string]Status, err error) {
	err = textfile.Edit(path, MaxBytes, func(text []byte) ([]byte, error) {
		p, objects, err := parse(text)
		if err != nil {
			return nil, err
		}
		kept = map[string]Status{}
		w := rewriter{text: text, out: make([]byte, 0, len(text)+32*len(changes))}
		for i, s := range p.Stories {
			switch change, ok := changes[s.ID]; {
			case !ok || !objects[i].IsObject():
			case s.Status != change.From:
				kept[s.ID] = s.Status
			default:
				w.mark(objects[i], change.To)
			}
		}
		return append(w.out, text[w.copied:]...), nil
	})
	if err != nil {
		return nil, err
	}
	return kept, nil
}

// rewriter copies text from front to back, replacing pieces on the way.
type rewriter struct {
	text, out []byte
	copied    int
}

func (w *rewriter) replace(start, length int, with string) {
	w.out = append(append(w.out, w.text[w.copied:start]...), with...)
	w.copied = start + length
}

// mark makes all of a story's markers say status. One that says so already keeps its spelling.
func (w *rewriter) mark(object gjson.Result, status Status) {
	members := fieldsOf(object)
	said := status == Pending
	for _, f := range members {
		switch {
		case f.key == "status":
			said = true
			if statusOf(scalar(f.value)) != status {
				w.replace(f.value.Index, len(f.value.Raw), strconv.Quote(string(status)))
			}
		case f.isMarker():
			said = said || status == Passed
			if f.saysDone() != (status == Passed) {
				w.replace(f.value.Index, len(f.value.Raw), strconv.FormatBool(status == Passed))
			}
		}
	}
	if said {
		return
	}
	value := strconv.Quote(string(status))
	if len(members) == 0 {
		w.replace(object.Index+1, 0, `"status": `+value)
		return
	}
	// The new member goes last, and is laid out like the one before it.
	last := members[len(members)-1]
	before := w.text[:last.name.Index]
	indent := before[len(bytes.TrimRight(before, " \t")):]
	for _, lineEnd := range []string{"\n", "\r"} {
		if bytes.HasSuffix(before[:len(before)-len(indent)], []byte(lineEnd)) {
			indent = before[len(before)-len(indent)-1:]
		}
	}
	colon := ": "
	if w.text[last.value.Index-1] == ':' {
		colon = ":"
	}
	w.replace(last.value.Index+len(last.value.Raw), 0, ","+string(indent)+`"status"`+colon+value)
}
