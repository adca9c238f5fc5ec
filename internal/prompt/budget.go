package prompt

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"naxos/internal/plain"
	"naxos/internal/policy"
)

const (
	maxOutput   = 16 << 10 // of agents and checks, in one prompt
	maxDiff     = 256 << 10
	maxFindings = 40
	maxEarlier  = 6
	maxListed   = 200
	// minPiece is the least of a text that is worth showing.
	minPiece = 80
)

// fairShare gives the most that each text may keep for all to fit the budget.
// Short texts stay whole, and the long ones share what is left.
func fairShare(sizes []int, budget int) int {
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		if share := budget / (len(sizes) - i); size > share {
			return max(share, 0)
		}
		budget -= size
	}
	return math.MaxInt
}

func cut(text string, limit int) string {
	if len(text) > limit && limit < minPiece {
		return ""
	}
	return plain.Clip(text, limit)
}

// fit shortens the texts in place.
func fit(texts []*string, budget int) {
	sizes := make([]int, len(texts))
	for i, text := range texts {
		sizes[i] = len(*text)
	}
	share := fairShare(sizes, budget)
	for _, text := range texts {
		*text = cut(*text, share)
	}
}

// shortenOutput bounds all that came from agents and checks, without touching the caller's slices.
func (v *view) shortenOutput() {
	budget := maxOutput
	line := func(text string, limit int) string {
		text = oneLine(text, limit)
		budget -= len(text)
		return text
	}
	v.Earlier = slices.Clone(v.Earlier[max(len(v.Earlier)-maxEarlier, 0):])
	for i := range v.Earlier {
		v.Earlier[i] = line(v.Earlier[i], 300)
	}

	v.Findings = slices.Clone(v.Findings)
	if more := len(v.Findings) - maxFindings; more > 0 {
		advice := func(f policy.Finding) int { return strings.Count(string(f.Severity), string(policy.Advice)) }
		slices.SortStableFunc(v.Findings, func(a, b policy.Finding) int { return advice(a) - advice(b) })
		v.Findings = append(v.Findings[:maxFindings], policy.Finding{Message: fmt.Sprintf("and %d more", more)})
	}
	texts := []*string{&v.Dispute}
	for i := range v.Findings {
		f := &v.Findings[i]
		f.Category, f.File = line(f.Category, 60), line(f.File, 200)
		f.Message = oneLine(f.Message, maxOutput)
		f.Detail = strings.Trim(plain.Text(plain.Clip(f.Detail, 4*maxOutput)), "\n") // colours may be most of it
		texts = append(texts, &f.Message, &f.Detail)
	}
	fit(texts, budget)

	v.Conflicts, v.Concerns, v.Problems = listed(v.Conflicts), listed(v.Concerns), listed(v.Problems)
	v.Diff = strings.ToValidUTF8(v.Diff, "\uFFFD") // otherwise as it is: a reviewer should see hidden characters
	if v.DiffCut = len(v.Diff) > maxDiff; v.DiffCut {
		v.Diff = shortenDiff(v.Diff)
	}
}

// shortenDiff cuts the longest files, so that a lock file cannot hide the rest of a change.
func shortenDiff(diff string) string {
	const header = "\ndiff --git "
	files := strings.Split(diff, header)
	sizes := make([]int, len(files))
	for i, file := range files {
		sizes[i] = len(file)
	}
	share := max(fairShare(sizes, maxDiff-len(header)*len(files)), 400) // enough to name the file
	for i, file := range files {
		files[i] = plain.Clip(file, share)
	}
	return plain.Clip(strings.Join(files, header), maxDiff)
}

func listed(items []string) (lines []string) {
	for _, item := range items[:min(len(items), maxListed)] {
		lines = append(lines, oneLine(item, 500))
	}
	if more := len(items) - maxListed; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return lines
}

// oneLine keeps text from an agent from passing for a heading of the prompt.
func oneLine(text string, limit int) string {
	return strings.Join(strings.Fields(plain.Text(plain.Clip(text, limit))), " ")
}
