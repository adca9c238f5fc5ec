package agent

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLinesDoNotDependOnHowOutputIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		long := strings.Repeat("x", 2*maxProse)
		lines := rapid.SliceOf(rapid.SampledFrom([]string{"", "word", `{"a": 1}`, "{" + long, long})).Draw(t, "lines")
		var got []string
		var spilled strings.Builder
		writer := Lines{Spill: &spilled, Each: func(line []byte) { got = append(got, string(line)) }}
		for piece := range slices.Chunk([]byte(strings.Join(lines, "\r\n")), rapid.IntRange(1, 3*maxProse).Draw(t, "size")) {
			_, _ = writer.Write(piece)
		}
		writer.Flush()

		wantSpilled := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return line != long })
		want := slices.DeleteFunc(lines, func(line string) bool { return line == "" || line == long })
		if !slices.Equal(got, want) || !slices.Equal(strings.Fields(spilled.String()), wantSpilled) {
			t.Fatalf("got %d lines for %d, and spilled %d bytes", len(got), len(want), spilled.Len())
		}
	})
}

func TestLinesHoldABoundedAmount(t *testing.T) {
	var sizes []int
	writer := Lines{Each: func(line []byte) { sizes = append(sizes, len(line)) }}
	for _, start := range []string{"{", "x"} {
		_, _ = writer.Write([]byte(start + strings.Repeat("x", 2*maxEvent) + "\n"))
	}
	if !slices.Equal(sizes, []int{maxEvent, maxProse}) {
		t.Errorf("sizes = %v", sizes)
	}
}
