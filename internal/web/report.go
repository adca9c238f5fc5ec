package web

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"io/fs"
	"path"

	"naxos/internal/view"
)

const reportPage = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src data: %s; style-src %s; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>%s · naxos report</title>
<link rel="icon" href="%s">
<style>%s</style>
<script type="importmap">%s</script>
<script type="application/json" id="data">%s</script>
<script type="module" src="%s"></script>
<noscript>This report draws itself with JavaScript. <code>naxos report</code> prints it as text.</noscript>
</html>
`

// Report writes a feature's graph, timeline and proof as one file that needs nothing else.
func Report(w io.Writer, r *view.Reader) error {
	data, err := reportData(r)
	if err != nil {
		return err
	}
	// The page's own modules go in as data: addresses. Those can import only by name, which an import map resolves.
	modules := map[string]string{}
	var style []byte
	var icon string
	files, _ := fs.ReadDir(embedded, "page") // it is embedded, as is each file
	for _, file := range files {
		text, _ := embedded.ReadFile("page/" + file.Name())
		switch path.Ext(file.Name()) {
		case ".js":
			modules[file.Name()] = dataURL("text/javascript", bytes.ReplaceAll(text, []byte(` from "./`), []byte(` from "`)))
		case ".css":
			style = append(style, text...)
		case ".svg":
			icon = dataURL("image/svg+xml", text)
		}
	}
	entry := modules["report.js"]
	delete(modules, "report.js")
	imports, _ := json.Marshal(map[string]map[string]string{"imports": modules})
	_, err = fmt.Fprintf(w, reportPage, digest(imports), digest(style), html.EscapeString(r.Feature), icon, style, imports, data, entry)
	return err
}

// reportData is safe inside a script element, as json.Marshal escapes every <.
func reportData(r *view.Reader) ([]byte, error) {
	status, err := r.Status()
	if err != nil {
		return nil, err
	}
	report, reportErr := r.Report()
	spans, spansErr := r.Timeline()
	costs, costsErr := r.Costs()
	if err := errors.Join(reportErr, spansErr, costsErr); err != nil {
		return nil, err
	}
	return json.Marshal(struct {
		Status   *view.Status `json:"status"`
		Report   *view.Report `json:"report"`
		Timeline []view.Span  `json:"timeline"`
		Costs    *view.Costs  `json:"costs"`
	}{status, report, spans, costs})
}

func dataURL(kind string, content []byte) string {
	return "data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(content)
}

// digest names inline content in a content policy.
func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
