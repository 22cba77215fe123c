package carry

import (
	"slices"
	"strings"
	"testing"

	"svc/policy/gitconfig"
)

var gitKeys = []string{"!*token*", "!*pass", "!extraheader"}

func TestGitFileWithoutALoginIsWhole(t *testing.T) {
	text := `# https://git-scm.com/docs/git-config?x#y has a token or two
[user]
	signingKey = 0123456789ABCDEF0123456789ABCDEF01234567
[url "ssh://git@a.test/"]
	insteadOf = https://a.test/
[credential "https://a.test"]
	helper =
	helper = "!f() { echo \"password=$(pass show a)\"; echo token=$T; }; f"
	useToken = true
[http]
	extraHeader =
[alias]
	pr = "!open https://a.test/compare?expand=1; git push https://me:$T@a.test/x"
`
	if got := FilterGit([]byte(text), gitKeys); !got.IsWhole {
		t.Errorf("it lacks %q", got.LeftOut)
	}
}

func TestGitFileLosesItsLogins(t *testing.T) {
	for _, text := range []string{
		"[url \"https://me:hunter2@a.test/\"]\ninsteadOf = a:", "[url \"https://hunter2@a.test/\"]",
		"[http]\nproxy = http://me:hunter2@a.test:3128", "[http]\nproxy = me:hunter2@a.test:3128",
		"[http \"https://a.test\"]\nextraHeader = X: hunter2",
		"[github]\noauth-Token = hunter2", "[sendemail]\nsmtpPass = hunter2", "[github]\n# token = hunter2",
		"[credential]\nhelper = \"!f() { echo password=hunter2; }; f\"", "[a]\nb = c ; was ghp_hunter2",
		"[a]\nbroken line\n[github]\ntoken = hunter2", "[sendemail]\nsmtpPass = $hunter2",
		"[http]\nproxy = http://me:$hunter2@a.test",
		"[alias]\nci = !curl -H 'Authorization: Bearer hunter2' https://a.test",
	} {
		got := FilterGit([]byte("[user]\nname = Me\n"+text), gitKeys)
		all := string(GitText(got.Entries)) + strings.Join(got.LeftOut, " ")
		if got.IsWhole || strings.Contains(all, "hunter2") || !strings.Contains(all, `"Me"`) {
			t.Errorf("%q gave %q, whole: %v", text, all, got.IsWhole)
		}
	}
}

func FuzzGitTextReadsBackTheSame(f *testing.F) {
	f.Add("[a \"b\\\"\\\\\"]\nc = \" d\\n\\t;\\\"\"\ne\n[f.g]\nh =")
	f.Fuzz(func(t *testing.T, text string) {
		first, _ := gitconfig.Parse([]byte(text))
		first = slices.DeleteFunc(first, func(e gitconfig.Entry) bool { return e.Section == "" })
		if second, err := gitconfig.Parse(GitText(first)); err != nil || !slices.Equal(first, second) {
			t.Errorf("%+v became %+v, %v", first, second, err)
		}
	})
}
