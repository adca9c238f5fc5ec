package secret

import "strings"

var longWord = lazy(`([\w+/-]{4})[\w+/=-]{12,}`)

// MaskPatch hides the credentials in a patch that is to leave the machine. The rest of their lines stays readable,
// so that a made-up credential cannot hide code from the person who reviews it.
func MaskPatch(patch string) string {
	const hidden = "[hidden]"
	lines := strings.Split(patch, "\n")
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = line[min(1, len(line)):]
	}
	for _, leak := range Find("", texts) {
		first := leak.Line - 1
		masked := urlPassword().ReplaceAllString(lines[first], "://$1:"+hidden+"@$3")
		lines[first] = longWord().ReplaceAllString(masked, "$1"+hidden)
		// A key ends at its footer, or where its body does: one with no footer must not hide the rest of the patch.
		for i := first; leak.Rule == privateKey && i+1 < len(lines) && !strings.Contains(lines[i], "-----END"); i++ {
			if i-first >= headerLines && !keyBody().MatchString(texts[i]) {
				break
			}
			lines[i+1] = longWord().ReplaceAllString(lines[i+1], "$1"+hidden)
		}
	}
	return strings.Join(lines, "\n")
}
