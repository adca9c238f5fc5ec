package agent

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestFindAnswer(t *testing.T) {
	schema := json.RawMessage(`{"type": "object", "required": ["findings"],
		"properties": {"findings": {"type": "array"}, "untestable": {"type": "string"}}}`)
	const clean, blocked = `{"findings": []}`, "{\n  \"findings\": [{\"message\": \"a } b\"}]\n}"
	for name, c := range map[string]struct{ text, want string }{
		"bare":                   {clean, clean},
		"fenced":                 {"So:\n```json\n" + blocked + "\n```\nThat is all.", blocked},
		"among code":             {"func f() { return map[string]any{} } " + clean + " if x {", clean},
		"after broken JSON":      {`It printed {"a": oops} once. ` + clean, clean},
		"the last one":           {"Not " + clean + " but " + blocked, blocked},
		"null and extra keys":    {`{"findings": [], "untestable": null, "x": 1}`, `{"findings": [], "untestable": null, "x": 1}`},
		"prose":                  {"Looks good to me.", ""},
		"required key is null":   {`{"findings": null}`, ""},
		"wrong type":             {`{"findings": "none"}`, ""},
		"example, then cut off":  {"Not " + clean + ` but {"findings": [{"message": "x"}`, ""},
		"example, then a misfit": {"Not " + clean + ` but {"findings": "bad"}`, ""},
		"inside another":         {`{"example": ` + clean + `}`, ""},
		"hostile":                {strings.Repeat(`{"a":`, 200_000), ""},
	} {
		if got := findAnswer(c.text, schema); string(got) != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
