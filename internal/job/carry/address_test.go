package carry

import (
	"math/rand/v2"
	"strings"
	"testing"
)

const uuid = "3f2b8c1e-9a4d-4e7b-b1c2-5d6e7f8a9b0c"

func TestOrdinaryAddressesStayAsTheyAre(t *testing.T) {
	for _, value := range []string{
		"https://pkgs.dev.azure.com/ContosoEngineering/_packaging/InternalPackages/npm/registry/",
		"https://pkgs.dev.azure.com/o/" + uuid + "/_packaging/Main@Local/pypi/simple/",
		"https://a.test/artifactory/api/npm/ContosoEngineering/MyAWSPlatformPackages/mycompanyreleases2024/",
		"https://a.test/repository/maven-s3-k8s-x86_64-2024-eu-west-1/Platform_Team-Snapshots/DataScienceV2Nightly",
		"https://a.test/iOSApps-releases-internal/Team-K8s-EU1-Releases/InternalNPMPackages/PyPI-Mirror-Production",
		"https://a.test/api/v4/projects/12345678/packages/npm/${CI_PROJECT_NAMESPACE}/",
		"https://a.test:8443/npm/pkg@1", "http://localhost:4873/a@b", "http://nexus:8081/@corp/", "http://[::1]:80/a@b",
		"ssh://git@a.test/index.git", "git+ssh://git@a.test:22/x", "git@a.test:corp/x.git",
		"https://a.test,https://b.test/go|direct", "file:///srv/wheels", "://",
	} {
		if got := withoutCredentials(value); got != value {
			t.Errorf("%s became %s", value, got)
		}
	}
}

func TestCredentialsLeaveAddresses(t *testing.T) {
	for value, want := range map[string]string{
		"https://a.test,https://me:pw@b.test/go,direct":   "https://a.test,https://b.test/go,direct",
		"https://a.test:1|https://me:p,w@b.test|off":      "https://a.test:1|https://b.test|off",
		"https://a.test/?k=1,2,https://b.test?k=3,direct": "https://a.test/,https://b.test,direct",
		`["https://me:p/w@a.test/@x?k=1"]`:                `["https://a.test/@x"]`,
		"https://me:12/34@a.test/ https://me:p#w@b.test":  "https://a.test/ https://b.test",
		"https://me@x.test:p/w@a.test/":                   "https://a.test/",
		"https://a.test/x?to=https://b.test/&k=pw":        "https://a.test/x",
		"ssh://me:pw@a.test/x":                            "ssh://a.test/x",
		"https://a.test/auth/" + uuid + "/npm":            "https://a.test/auth/removed-by-svc/npm",
		"https://a.test/1xK9_fQ2zT-Lm4vB8sWp/me":          "https://a.test/removed-by-svc/me",
		"https://a.test/t/0123456789abcdef01234567":       "https://a.test/t/removed-by-svc",
	} {
		if got := withoutCredentials(value); got != want {
			t.Errorf("%s became %s, want %s", value, got, want)
		}
	}
}

func TestRandomTokensAreNotTakenForNames(t *testing.T) {
	const small, digits, tries = "abcdefghijklmnopqrstuvwxyz", "0123456789", 10_000
	base62 := small + strings.ToUpper(small) + digits
	random := rand.New(rand.NewPCG(1, 2))
	for alphabet, length := range map[string]int{
		base62: 16, base62 + "-_": 20, small + digits: 24, "abcdef" + digits: 32, strings.ToUpper(small) + digits: 20,
	} {
		missed := 0
		for range tries {
			token := make([]byte, length)
			for i := range token {
				token[i] = alphabet[random.IntN(len(alphabet))]
			}
			if !holdsToken(string(token)) {
				missed++
			}
		}
		if missed > tries/300 {
			t.Errorf("%d of %d tokens from %s pass for names", missed, tries, alphabet)
		}
	}
}

func TestAnAddressInAKeyLosesItsLogin(t *testing.T) {
	text := "[patch.'https://me:hunter2@a.test']\nx = { path = '/x' }\n['https://me:hunter2@b']\n"
	got, err := Filter(TOML, []byte(text), []string{"patch"})
	all := string(got.Text) + strings.Join(got.LeftOut, ", ")
	if err != nil || strings.Contains(all, "hunter2") || !strings.Contains(all, `"https://a.test".x]`) {
		t.Errorf("got %s, %v", all, err)
	}
}

func FuzzNoPasswordSurvives(f *testing.F) {
	f.Add("https://a.test,", "/go,direct")
	f.Fuzz(func(t *testing.T, before, after string) {
		got := withoutCredentials(before + "https://me:hunter2@a.test" + after)
		if strings.Contains(got, "me:hunter2@") && !strings.Contains(before+after, "hunter2") {
			t.Errorf("%q and %q gave %q", before, after, got)
		}
	})
}
