package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"naxos/internal/plain"
)

// report gathers everything that is wrong or idle in the files, so that the user can fix it all in one go.
type report struct {
	failures []error // files that could not be read
	refusals []remark
	ignored  []remark
	unknown  []unknownKey
	warnings []string
}

type remark struct {
	at   place
	text string
}

// mostRemarks bounds a message, and the time spent on a file that is wrong throughout.
const mostRemarks = 100

func (r *report) refuse(at place, format string, args ...any) *node {
	r.refusals = append(r.refusals, remark{at, fmt.Sprintf(format, args...)})
	return &node{kind: refused, at: at}
}

// ignore notes a key that has no effect. The reason may be empty.
func (r *report) ignore(at place, reason string) { r.ignored = append(r.ignored, remark{at, reason}) }

func (r *report) warn(format string, args ...any) {
	r.warnings = append(r.warnings, plain.Text(fmt.Sprintf(format, args...)))
}

func (r *report) err() error {
	errs := r.failures
	shown, more := inOrder(r.refusals)
	for _, m := range shown {
		subject := m.at.String()
		if m.at.file != nil {
			subject += ": " + cmp.Or(plain.Line(m.at.key, 200), "the file")
		}
		errs = append(errs, errors.New(plain.Text(subject+" "+m.text)))
	}
	if more > 0 {
		errs = append(errs, fmt.Errorf("and %d more", more))
	}
	return errors.Join(errs...)
}

// allWarnings ends with the one warning that lists every key without effect, file by file.
func (r *report) allWarnings() []string {
	shown, more := inOrder(r.ignored)
	if len(shown) == 0 {
		return r.warnings
	}
	var b strings.Builder
	b.WriteString("these settings have no effect:")
	for i, m := range shown {
		if i == 0 || m.at.file != shown[i-1].at.file {
			fmt.Fprintf(&b, "\n  %s: ", m.at.file.name)
		} else {
			b.WriteString(", ")
		}
		b.WriteString(plain.Line(m.at.key, 200))
		if m.text != "" {
			fmt.Fprintf(&b, " (%s)", m.text)
		}
	}
	if more > 0 {
		fmt.Fprintf(&b, " and %d more", more)
	}
	return append(r.warnings, plain.Text(b.String()))
}

// inOrder sorts remarks as they stand in the files. Each package repeats the root's, so equal ones count once.
func inOrder(remarks []remark) (shown []remark, more int) {
	name := func(m remark) string {
		if m.at.file == nil {
			return ""
		}
		return m.at.file.name
	}
	slices.SortFunc(remarks, func(a, b remark) int {
		return cmp.Or(cmp.Compare(name(a), name(b)), cmp.Compare(a.at.offset, b.at.offset), cmp.Compare(a.text, b.text))
	})
	remarks = slices.Compact(remarks)
	return remarks[:min(len(remarks), mostRemarks)], max(len(remarks)-mostRemarks, 0)
}
