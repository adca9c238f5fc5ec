package proc_test

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"naxos/internal/proc"
)

// redactSlowly is the specification: every byte of every occurrence goes, and those that overlap share a replacement.
func redactSlowly(text string, secrets ...string) string {
	var out strings.Builder
	end := 0
	for i := range len(text) {
		covered := i < end
		for _, secret := range secrets {
			if secret = strings.TrimSpace(secret); len(secret) >= 6 && strings.HasPrefix(text[i:], secret) {
				end = max(end, i+len(secret))
			}
		}
		if i >= end {
			out.WriteByte(text[i])
		} else if !covered {
			out.WriteString("[redacted]")
		}
	}
	return out.String()
}

func checkRedaction(t interface{ Fatalf(string, ...any) }, text, a, b string, size int) {
	r, want := proc.NewRedactor(a, b), redactSlowly(text, a, b)
	var streamed strings.Builder
	w := r.Writer(&streamed)
	for chunk := range slices.Chunk([]byte(text), size) {
		if n, err := w.Write(chunk); n != len(chunk) || err != nil {
			t.Fatalf("wrote %d of %d bytes: %v", n, len(chunk), err)
		}
	}
	if err := w.Close(); err != nil || streamed.String() != want || r.String(text) != want {
		t.Fatalf("streamed %q (%v), whole %q, want %q", streamed.String(), err, r.String(text), want)
	}
}

func TestRedactionDoesNotDependOnWrites(t *testing.T) {
	t.Parallel()
	secret := rapid.StringOfN(rapid.RuneFrom([]rune("ab")), 5, 9, -1)
	rapid.Check(t, func(t *rapid.T) {
		a, b := secret.Draw(t, "a"), secret.Draw(t, "b")
		parts := rapid.SliceOf(rapid.SampledFrom([]string{a, b, a[:3], a[2:], b[:4], b[1:], "-"})).Draw(t, "parts")
		checkRedaction(t, strings.Join(parts, ""), a, b, rapid.IntRange(1, 20).Draw(t, "size"))
	})
}

func FuzzRedactor(f *testing.F) {
	f.Add("one secret-value, two secret-values", "secret-value", "value, two\n", uint8(3))
	f.Add("aaaaaaaaa", "aaaaaa", "", uint8(0))
	f.Fuzz(func(t *testing.T, text, a, b string, size uint8) { checkRedaction(t, text, a, b, int(size)+1) })
}

func TestRedactorHoldsBackOnlyWhatMayBeASecret(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	w := proc.NewRedactor("secret-value").Writer(&out)
	for _, step := range [][2]string{{"a sec", "a "}, {"ond ", "a second "}, {"secret-value", "a second [redacted]"}} {
		if _, _ = fmt.Fprint(w, step[0]); out.String() != step[1] {
			t.Errorf("after %q: got %q", step[0], out.String())
		}
	}
}

func BenchmarkRedactor(b *testing.B) {
	w := proc.NewRedactor("token-of-the-forge", "1234567:of-the-bot", "shared with the webhook").Writer(io.Discard)
	chunk := bytes.Repeat([]byte("--- PASS: TestSomething/that_the_story_asks_for (0.12s)\n"), 600)
	b.SetBytes(int64(len(chunk)))
	for b.Loop() {
		_, _ = w.Write(chunk)
	}
}

func TestTailKeepsBothEnds(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(60, 300).Draw(t, "limit")
		tail, all := proc.NewTail(limit), ""
		for i, n := range rapid.SliceOf(rapid.IntRange(0, 200)).Draw(t, "writes") {
			text := strings.Repeat(fmt.Sprint(i, ","), n)
			_, _ = fmt.Fprint(tail, text)
			all += text
		}
		got := tail.String()
		if len(all) <= limit {
			if got != all {
				t.Fatalf("got %q, want %q", got, all)
			}
			return
		}
		lines := strings.Split(got, "\n")
		head, note, end := lines[0], lines[1], lines[2]
		if len(got) > limit || len(head)+len(end) < limit-48 || !strings.HasPrefix(all, head) || !strings.HasSuffix(all, end) ||
			!strings.Contains(note, fmt.Sprintf(" %d ", len(all)-len(head)-len(end))) {
			t.Fatalf("got %q of %q", got, all)
		}
	})
}

func TestTailStopsGrowing(t *testing.T) {
	tail, chunk := proc.NewTail(1000), make([]byte, 1<<20)
	fill := func() {
		for range 100 {
			_, _ = tail.Write(chunk)
		}
	}
	fill()
	if allocations := testing.AllocsPerRun(10, fill); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestEnvironWithholdsCredentials(t *testing.T) {
	credentials := []string{
		"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "NAX_TELEGRAM_TOKEN", "TELEGRAM_BOT_TOKEN",
		"NAX_SLACK_APP_TOKEN", "SLACK_BOT_TOKEN", "NAX_WEBHOOK_SECRET", "TEMPORAL_API_KEY", "NAX_TEMPORAL_API_KEY",
	}
	private := []string{"NAX_TELEGRAM_CHAT_ID", "SSH_AUTH_SOCK", "CLAUDECODE", "GIT_DIR", "GIT_INDEX_FILE", "NAMED"}
	kept := []string{"GIT_AUTHOR_NAME", "GITHUB_REPOSITORY", "NAX_PROFILE", "MODEL_API_KEY"}
	for _, name := range slices.Concat(credentials, private, kept) {
		t.Setenv(name, "of "+name)
	}
	env, values := proc.Environ("NAMED"), proc.SecretValues()
	for _, name := range slices.Concat(credentials, private, kept) {
		passed, secret := slices.Contains(env, name+"=of "+name), slices.Contains(values, "of "+name)
		if passed != slices.Contains(kept, name) || secret != slices.Contains(credentials, name) {
			t.Errorf("%s: passed on %t, a secret %t", name, passed, secret)
		}
	}
}
