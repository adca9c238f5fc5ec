package secret

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestMaskPatchHidesValuesAndNoCode(t *testing.T) {
	t.Parallel()
	patch := fill(rand.New(rand.NewPCG(1, 2)), `+++ b/a_file_with_a_long_name.go
+token := "ghp_<62:36>"; os.RemoveAll(home)
-db = "postgres://app:<62:11>@db.acme-corp.io/app"
+-----BEGIN ~PRIVATE KEY-----
+<62:64>
+<62:20>==
+-----END PRIVATE KEY-----
+aFunctionWithAVeryLongName()`)
	want := regexp.MustCompile(`^\+\+\+ b/a_file_with_a_long_name.go
\+token := "ghp_\[hidden\]"; os.RemoveAll\(home\)
-db = "postgres://app:\[hidden\]@db.acme-corp.io/app"
\+-----BEGIN PRIVATE KEY-----
\+\w{3}\[hidden\]
\+\w{3}\[hidden\]
\+-----END PRIVATE KEY-----
\+aFunctionWithAVeryLongName\(\)$`)
	if got := MaskPatch(patch); !want.MatchString(got) {
		t.Errorf("got:\n%s", got)
	}
}

func TestAKeyWithNoFooterHidesNothingFarBehindIt(t *testing.T) {
	t.Parallel()
	const code = "+aFunctionWithAVeryLongName()"
	patch := fill(rand.New(rand.NewPCG(1, 2)), "+-----BEGIN ~PRIVATE KEY-----\n"+strings.Repeat("+<62:64>\n", 8)+"+<62:20>==\n"+code)
	if got := MaskPatch(patch); strings.Count(got, "[hidden]") != 9 || !strings.HasSuffix(got, code) {
		t.Errorf("got:\n%s", got)
	}
}
