package testreport

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A word is an argument and its place in the script.
type word struct {
	// text has no quotes. Each expansion stands in it as unknown.
	text       string
	start, end int
}

const unknown = "\x00"

func (w word) static() bool { return !strings.Contains(w.text, unknown) }

// A call is one simple command of a script.
type call struct {
	words []word
	start int
	// dir is the folder that it runs in, or unknown.
	dir string
	// exposed says that it runs once, unless an earlier step fails, and that no other program reads its output.
	exposed bool
}

// calls lists the simple commands of a script that starts in dir. A script that does not parse has none.
func calls(script, dir string) []call {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	w := walker{dir: dir}
	w.statements(file.Stmts, true)
	return w.calls
}

type walker struct {
	dir   string
	calls []call
}

func (w *walker) statements(list []*syntax.Stmt, exposed bool) {
	for _, s := range list {
		w.statement(s, exposed)
	}
}

func (w *walker) statement(s *syntax.Stmt, exposed bool) {
	exposed = exposed && !s.Background && !s.Negated && !slices.ContainsFunc(s.Redirs, divertsOutput)
	switch cmd := s.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		w.call(cmd, exposed)
	case *syntax.BinaryCmd:
		w.statement(cmd.X, exposed && (cmd.Op == syntax.AndStmt || cmd.Op == syntax.OrStmt))
		w.statement(cmd.Y, exposed && cmd.Op == syntax.AndStmt)
	case *syntax.Block:
		w.statements(cmd.Stmts, exposed)
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			w.statement(cmd.Stmt, exposed)
		}
	case *syntax.Subshell:
		dir := w.dir
		w.statements(cmd.Stmts, exposed)
		w.dir = dir
	default:
		syntax.Walk(cmd, func(node syntax.Node) bool {
			inner, ok := node.(*syntax.Stmt)
			if ok {
				w.statement(inner, false)
			}
			return !ok
		})
	}
}

func divertsOutput(r *syntax.Redirect) bool {
	joins := r.Op == syntax.DplOut && (r.Word.Lit() == "1" || r.Word.Lit() == "2")
	return !joins && r.Op != syntax.RdrIn
}

func (w *walker) call(cmd *syntax.CallExpr, exposed bool) {
	if len(cmd.Args) == 0 {
		return
	}
	c := call{start: int(cmd.Pos().Offset()), dir: w.dir, exposed: exposed}
	for _, arg := range cmd.Args {
		c.words = append(c.words, word{unquote(arg.Parts), int(arg.Pos().Offset()), int(arg.End().Offset())})
	}
	if c.words[0].text == "cd" {
		w.dir = within(w.dir, c.words[len(c.words)-1].text)
		return
	}
	w.calls = append(w.calls, c)
}

func unquote(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(unquote(part.Parts))
		default:
			text.WriteString(unknown)
		}
	}
	return text.String()
}

// within resolves name from dir.
func within(dir, name string) string {
	switch {
	case strings.Contains(name, unknown):
		return unknown
	case path.IsAbs(name):
		return path.Clean(name)
	case dir == unknown:
		return unknown
	}
	return path.Join(dir, name)
}

// quote gives args as shell words, each after a space.
func quote(args ...string) string {
	var text strings.Builder
	for _, arg := range args {
		if strings.Trim(strings.ToLower(arg), "abcdefghijklmnopqrstuvwxyz0123456789-_=./") != "" || arg == "" {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		text.WriteString(" " + arg)
	}
	return text.String()
}

// An edit puts text in place of script[start:end].
type edit struct {
	start, end int
	text       string
}

func after(w word, args ...string) edit { return edit{w.end, w.end, quote(args...)} }

func apply(script string, edits []edit) string {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var text strings.Builder
	done := 0
	for _, e := range edits {
		text.WriteString(script[done:e.start] + e.text)
		done = e.end
	}
	return text.String() + script[done:]
}
