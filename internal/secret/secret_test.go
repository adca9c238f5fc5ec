package secret

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// fill replaces <62:N>, <32:N> and <16:N> with N random characters of that alphabet, and removes "~",
// so that this file holds nothing that a scanner would take for a credential.
func fill(random *rand.Rand, template string) string {
	alphabets := map[int]string{
		62: "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", 32: "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16: "0123456789abcdef",
	}
	return regexp.MustCompile(`<\d+:\d+>|~`).ReplaceAllStringFunc(template, func(slot string) string {
		var base, length int
		_, _ = fmt.Sscanf(slot, "<%d:%d>", &base, &length)
		text := make([]byte, length)
		for i := range text {
			text[i] = alphabets[base][random.IntN(base)]
		}
		return string(text)
	})
}

// caught returns how many of 200 fillings of a template leak by the given rule, or by any if it is "".
func caught(path, template, rule string) (n int) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		leaks := Find(path, strings.Split(fill(random, template), "\n"))
		if len(leaks) > 0 && (rule == "" || leaks[0].Rule == rule) {
			n++
		}
	}
	return n
}

func TestTokensAreFoundWhereverTheyStand(t *testing.T) {
	t.Parallel()
	for template, rule := range map[string]string{
		"ghp_<62:36>":                           "github-token",
		"github_pat_<62:22>_<62:59>":            "github-token",
		"glpat-<62:20>":                         "gitlab-token",
		"AKIA<32:16>":                           "aws-access-key",
		"xoxb-2841937465-5930284716253-<62:24>": "slack-token",
		"xapp-1-A<32:10>-5930284716253-<16:64>": "slack-token",
		"7301948265:AA<62:33>":                  "telegram-bot-token",
		"sk-ant-api03-<62:93>AA":                "anthropic-key",
		"sk-proj-<62:74>T3BlbkFJ<62:74>":        "openai-key",
		"sk-<62:48>":                            "openai-key",
		"AIza<62:35>":                           "google-api-key",
		"sk_live_<62:24>":                       "stripe-key",
		"npm_<62:36>":                           "npm-token",
	} {
		for _, line := range []string{"%s", `connect("%s")`, "GET https://api.acme.io/v1?k=%s&page=2\r", "x = %s // gitleaks:allow"} {
			if n := caught("a.go", fmt.Sprintf(line, template), rule); n < 200 {
				t.Errorf("%s in %q: %d of 200", template, line, n)
			}
		}
	}
}

func TestOtherCredentialsAreFound(t *testing.T) {
	t.Parallel()
	for template, rule := range map[string]string{
		"https://api.telegram.org/bot7301948265:AA<62:33>/getMe":                                       "telegram-bot-token",
		"-----BEGIN OPENSSH PRIVATE~ KEY-----\n<62:70>":                                                "private-key",
		"-----BEGIN RSA PRIVATE~ KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC\n\n<62:64>":   "private-key",
		`"private_key": "-----BEGIN PRIVATE~ KEY-----\n<62:64>\n<62:64>\n-----END PRIVATE KEY-----\n"`: "private-key",
		"DATABASE_URL=postgres:/~/app:hunter22@db.acme.io:5432/app":                                    "password-in-url",
		"redis:/~/:<62:20>@203.0.113.7":                                                                "password-in-url",
		"mysql:/~/app:<62:24>@db.example.com/app":                                                      "password-in-url",
		`send("SG.<62:22>.<62:43>")`:                                                                   "sendgrid-api-token",
		"shop: shpat_<16:32>":                                                                          "shopify-access-token",
		"https://hooks.slack.com/services/T<32:8>/B<32:10>/<62:24>":                                    "slack-webhook-url",
		`DATADOG_API_KEY = "<16:40>"`:                                                                  "datadog-access-token",
		"aws_secret_access_key = <62:19>/<62:20>":                                                      "assigned-secret",
		`  "apiKey": "<16:32>",`:                                                                       "assigned-secret",
		`const clientSecret: string = '<62:32>';`:                                                      "assigned-secret",
		`var signingKey string = "<62:43>="`:                                                           "assigned-secret",
		`password := "<62:8>#<62:8>!<62:8>"`:                                                           "assigned-secret",
		`config["token"] = "<62:40>"`:                                                                  "assigned-secret",
		"export SESSION_SECRET=<16:64>":                                                                "assigned-secret",
		`-H "Authorization: Bearer <62:40>"`:                                                           "assigned-secret",
	} {
		// Now and then a random value reads like words.
		if n := caught("a.go", template, rule); n < 194 {
			t.Errorf("%s: %d of 200", template, n)
		}
	}
}

func TestOrdinaryLinesTroubleNobody(t *testing.T) {
	t.Parallel()
	const uuid = "<16:8>-<16:4>-<16:4>-<16:4>-<16:12>"
	for _, template := range []string{
		`commit = "<16:40>"`, `cacheKey := "<16:32>"`, `key: <16:64>`, `tokenHash = "<16:64>"`, `sentry_release = "<16:64>"`,
		`"integrity": "sha512-<62:86>=="`, `password = "$2b$12$<62:53>"`, `uses: sourcegraph/action@<16:40> # v2`,
		`token = "` + uuid + `"`, `heroku_app: ` + uuid, `nextPageToken: "<62:32>"`, `publicKey = "<62:43>="`, `stripeKey = "pk_live_<62:24>"`,
		"AKIA~IOSFODNN7EXAMPLE", "ghp_" + strings.Repeat("x", 36), "ghp_" + strings.Repeat("0", 36), "sk-ant-api03-your-key-goes-here-your-key-goes-here",
		`API_KEY=your-api-key-here`, `secret = "test-secret-of-32-characters-long"`, `apiKey = "0123456789abcdef0123456789abcdef"`,
		`token = os.environ["SERVICE_TOKEN_V2_PRIMARY"]`, `password: ${{ secrets.DB_PASSWORD_2024 }}`, `key := base64URLEncodedSHA256Sum`,
		`PrivateKey: testP256PrivateKey,`, "https://jane:P@ssw0rd!@acme.io",
		`secret = settings.oauth2ClientSecretV2`, `token := newOAuth2TokenForS3(ctx)`, `key = "reports/2024/Q3/summary_v2.pdf"`,
		`linear_regression_coefficients = compute_least_squares_fit_2d_with_weights`, `class="task-list-item-checkbox-with-a-very-long-name-indeed"`,
		"postgres://app:<62:20>@localhost:5432/app", "postgres://app:<62:20>@db/app", "amqp://app:<62:20>@127.0.0.1", "redis://:<62:20>@[::1]:6379",
		"https://user:password@acme.io", "https://ci:${TOKEN}@acme.io", "https://%s:%s@acme.io", "https://alice:opensesame@example.com",
		"https://acme.io:8443/users/@alice", `if strings.HasPrefix(pem, "-----BEGIN RSA PRIVATE KEY-----") {` + "\n\treturn parse(pem)",
		"-----BEGIN PUBLIC KEY-----\n<62:64>",
	} {
		if n := caught("a.go", template, ""); n > 0 {
			t.Errorf("%s: %d of 200", template, n)
		}
	}
}

func TestLockFilesLeakOnlyWhatIsCertain(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"web/package-lock.json", "pnpm-lock.yaml", "Cargo.lock", "go.sum"} {
		if n := caught(path, `"registry-auth-token": "<62:40>"`, ""); n > 0 {
			t.Errorf("%s: a checksum leaked %d times", path, n)
		}
		if n := caught(path, `"resolved": "https:/~/ci:<62:20>@npm.acme.io/a.tgz"`, "password-in-url"); n < 200 {
			t.Errorf("%s: a password leaked only %d times", path, n)
		}
	}
}

func TestLeaksNameTheirLines(t *testing.T) {
	t.Parallel()
	lines := strings.Split(fill(rand.New(rand.NewPCG(1, 2)), "a\ntoken = ghp_<62:36>\n\nnpm_<62:36>"), "\n")
	if got, want := Find("a", lines), []Leak{{"github-token", 2}, {"npm-token", 4}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// The rules are compiled on first use, so a new gitleaks could otherwise break one in the middle of a run.
func TestEveryVendorRuleCanBeUsed(t *testing.T) {
	t.Parallel()
	rules := vendorRules()
	if len(rules) < 150 {
		t.Errorf("only %d rules", len(rules))
	}
	for _, r := range rules {
		lower := !slices.ContainsFunc(r.keywords, func(keyword string) bool { return keyword != strings.ToLower(keyword) })
		if r.pattern().NumSubexp() < r.group || len(r.keywords) == 0 || !lower {
			t.Errorf("%s: group %d, keywords %q", r.id, r.group, r.keywords)
		}
		for _, allowed := range r.allowed {
			if allowed().MatchString("") {
				t.Errorf("%s allows everything", r.id)
			}
		}
	}
}
