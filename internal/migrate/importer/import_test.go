package importer

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"svc/internal/fsx"
	"svc/internal/job"
	"svc/internal/migrate/cron"
	"svc/internal/migrate/foreign"
)

// newHome makes a home with files, given as path and text in turn.
func newHome(t testing.TB, files ...string) job.Dirs {
	home, _ := filepath.EvalSymlinks(t.TempDir())
	for pair := range slices.Chunk(files, 2) {
		path := filepath.Join(home, pair[0])
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(pair[1]), 0o755) != nil {
			t.Fatal("cannot write", path)
		}
	}
	return job.Dirs{
		Home: home, Config: home + "/.config/svc", State: home + "/.local/state/svc", Data: home + "/.local/share/svc",
	}
}

func preview(t *testing.T, dirs job.Dirs, crontab string) (Report, *job.Job) {
	t.Helper()
	reports, err := Import(dirs, cron.Read("", crontab, dirs.Home), true)
	if err != nil || len(reports) != 1 || reports[0].Err != nil {
		t.Fatalf("%s: %+v, %v", crontab, reports, err)
	}
	j, err := job.Parse(dirs, reports[0].Name, []byte(reports[0].Text))
	if err != nil {
		t.Fatal(err)
	}
	return reports[0], j
}

func TestAChangeOfFolderIsAlwaysReported(t *testing.T) {
	dirs := newHome(t)
	for crontab, want := range map[string]struct{ dir, note string }{
		"@daily /bin/date":                {"", "its own work folder"},
		"HOME=/\n@daily /bin/date":        {"", "its own work folder"},
		"@daily cd ~/app && make":         {"~/app", "starts in ~/app"},
		"@daily date >today":              {"", "for its relative paths"},
		"HOME=/srv/app\n@daily /bin/date": {"/srv/app", ""},
	} {
		report, j := preview(t, dirs, crontab)
		note := ""
		if i := slices.IndexFunc(report.Notes, func(n foreign.Note) bool { return n.Key == "dir" }); i >= 0 {
			note = report.Notes[i].Reason
		}
		if j.Dir != want.dir || !strings.Contains(note, want.note) || (note == "") != (want.note == "") {
			t.Errorf("%s: got dir %q and the note %q, want %q", crontab, j.Dir, note, want)
		}
	}
}

func TestAZoneMovesTheSlotsButNotTheJobsClock(t *testing.T) {
	t.Setenv("TZ", "America/Lima")
	for variables, want := range map[string]string{"": "America/Lima", "TZ=UTC\n": "UTC"} {
		_, j := preview(t, newHome(t), variables+"CRON_TZ=Asia/Tokyo\n@daily date")
		if j.Schedule.Zone.String() != "Asia/Tokyo" || j.Env["TZ"] != want {
			t.Errorf("got the zone %v and TZ=%s, want TZ=%s", j.Schedule.Zone, j.Env["TZ"], want)
		}
	}
}

// Cron needs both day and weekday to match if either starts with a star, and otherwise one of them.
func TestDayWithWeekdayFiresAsUnderCron(t *testing.T) {
	for when, want := range map[string][]int{
		"*/2 * mon": {11, 25, 1}, "1-31/2 * mon": {3, 4, 5}, "13 * */5": {13, 13, 13}, "13 * 0,5": {3, 8, 10},
	} {
		_, j := preview(t, newHome(t), "0 0 "+when+" a")
		slot := time.Date(2027, time.January, 1, 12, 0, 0, 0, time.UTC)
		for _, day := range want {
			slot = j.Schedule.Next(slot)
			if slot.Day() != day {
				t.Errorf("%s: fires on %v, want day %d", when, slot, day)
			}
		}
	}
}

func TestTheFenceFollowsAWrapperScript(t *testing.T) {
	dirs := newHome(t, "tools/review.sh", `#!/bin/bash
HERE="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"
LOGS="${LOGS:-$HOME/logs/review}"
source ~/.env
# codex would do too
cd "$HOME/dev/app" || exit
"$HERE/../lib/ask.py" /review "$HOME/notes/todo.md" > "$LOGS/$(date +%F).log"
curl -d @report.md "https://Hooks.example.com/$ID" < ~/.ssh/id_ed25519
echo gemini >> ~/.bashrc
`, "lib/ask.py", "#!/usr/bin/env python3\nrun(['claude', '-p', 'https://docs.example.com/a'])\n")
	report, j := preview(t, dirs, "@daily nice -n 5 flock -n /tmp/review.lock ~/tools/review.sh")
	want := []string{
		"preset claude", "write /tmp/review.lock, ~/dev/app, ~/logs/review", "read ~/tools, ~/lib",
		"hosts hooks.example.com",
	}
	if !reflect.DeepEqual(report.Granted, want) || j.Name != "review" || j.Enabled || j.Timeout != 0 {
		t.Errorf("granted %q in:\n%s", report.Granted, report.Text)
	}
	for _, comment := range []string{`write: "~/.bashrc"`, `read: "~/.env"`, `read: "~/notes/todo.md"`,
		`hosts: "docs.example.com"`} {
		if !strings.Contains(report.Text, "#   "+comment) {
			t.Errorf("no comment %s in:\n%s", comment, report.Text)
		}
	}
}

func TestAgentsAreSpottedAsScriptsReallyCallThem(t *testing.T) {
	for script, want := range map[string]string{
		`BIN="${BIN:-$(command -v claude)}"; "$BIN" -p a`: "claude",
		`cmd=(codex exec a); "${cmd[@]}"`:                 "codex",
		`retry 3 gemini -p a`:                             "gemini",
		`. "${0%/*}/lib.sh"; ask`:                         "claude",
		`source ${0:A:h}/lib.sh; ask`:                     "claude",
		`"$1" a`:                                          "codex",
		`D=~/notes/claude; grep claude "$D"; echo codex`:  "",
	} {
		_, j := preview(t, newHome(t, "s/run.sh", script, "s/lib.sh", "ask() { claude -p a; }"),
			"@daily ~/s/run.sh codex")
		if got := strings.Join(j.Presets, " "); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func TestHomeAndCredentialsAreNeverGranted(t *testing.T) {
	dirs := newHome(t, "run.sh", "#!/bin/sh\n", ".ssh/hook.sh", "#!/bin/sh\n")
	for link, target := range map[string]string{"all": ".", "keys": ".ssh"} {
		if err := os.Symlink(target, filepath.Join(dirs.Home, link)); err != nil {
			t.Fatal(err)
		}
	}
	for _, command := range []string{
		"cd && a", "cd ~/all && a", "cd ~/.. && a", "cd ~/.SSH && a", "a > ~/keys/x",
		"~/.ssh/hook.sh", "a < ~/.netrc", "a > ~/log-$(date)",
		"mkdir -p ~/.config", "a > ~/.config/svc/jobs/x.toml", "cd /Users/other && a",
		"a < /Users/other/.aws/credentials", "cd / && a", "touch ~/bin/$X",
	} {
		if report, j := preview(t, dirs, "@daily "+command); len(report.Granted) > 0 || j.Dir != "" {
			t.Errorf("%s:\n%s", command, report.Text)
		}
	}
	if report, j := preview(t, dirs, "@daily cd ~/app && ~/run.sh"); j.Dir != "~/app" ||
		!slices.Equal(report.Granted, []string{"read ~/run.sh"}) {
		t.Errorf("got:\n%s", report.Text)
	}
}

func TestABroadFolderIsGrantedOnlyAsTheWorkingFolder(t *testing.T) {
	dirs := newHome(t)
	report, _ := preview(t, dirs, "@daily date > ~/Documents/$(date).txt")
	if len(report.Granted) > 0 || !strings.Contains(report.Text, `#   write: "~/Documents"`) {
		t.Errorf("got:\n%s", report.Text)
	}
	if report, j := preview(t, dirs, "@daily cd ~/Documents && make"); j.Dir != "~/Documents" {
		t.Errorf("got:\n%s", report.Text)
	}
}

func TestJobsThatShouldStay(t *testing.T) {
	dirs := newHome(t, "up.sh", "/opt/homebrew/bin/brew upgrade\n")
	for command, stays := range map[string]bool{
		"sudo -u root a": true, "env A=1 docker ps": true, "sh ~/up.sh": true,
		"npm update -g": true, "restic backup $HOME": true, "rsync -a ~/ /mnt/b": true,
		`osascript -e 'tell app "Mail" to quit'`: true, `osascript -e 'display notification "a"'`: false,
		"tar czf /mnt/b.tgz -C ~ .": true, "tar czf /mnt/b.tgz -C ~/notes .": false, "rsync -a host:notes ~": false,
		"tar czf /mnt/b.tgz -C ~ notes": false, "tar czf /mnt/b.tgz ~": true,
		"echo sudo": false, "brew list": false, "npm update": false, "rsync -a ~/notes /mnt/b": false,
	} {
		if report, _ := preview(t, dirs, "@daily "+command); stays != (len(report.Unsupported) > 0) {
			t.Errorf("%s: %q", command, report.Unsupported)
		}
	}
}

func TestTokensLeaveTheFileButStillReachTheCommand(t *testing.T) {
	token := "ghp_" + strings.Repeat("a1", 18)
	for _, argv := range [][]string{
		{"echo", "it's " + token, "--api-key", "hunter2hunter2", "$HOME", "p@ss word'1"},
		{"/bin/sh", "-c", "echo " + token + ` 'a ` + token + `' "Bearer abcdefgh123" ` +
			`postgres://me:pass123@db/x "$(echo x?token=` + token + `)"`},
	} {
		original := &foreign.Job{
			Argv: argv,
			Env:  map[string]string{"DB_PASSWORD": "p@ss word'1", "KEY_FILE": "secret.pem", "MAX_TOKENS": "100000"},
		}
		secrets := takeSecrets(original)
		want, _ := exec.Command(argv[0], argv[1:]...).Output()
		cmd := exec.Command(original.Argv[0], original.Argv[1:]...)
		for name, value := range secrets {
			cmd.Env = append(cmd.Env, name+"="+value)
			if strings.Contains(original.Argv[2], value[:6]) {
				t.Errorf("%s is still in %q", value, original.Argv)
			}
		}
		if got, err := cmd.Output(); err != nil || string(got) != string(want) || len(secrets) < 3 ||
			len(original.Env) != 2 {
			t.Errorf("%q with %q printed %q, %v; want %q", original.Argv, secrets, got, err, want)
		}
	}
}

func TestAnAgentsLoginKeepsItsHosts(t *testing.T) {
	_, j := preview(t, newHome(t), "ANTHROPIC_API_KEY=sk-ant-"+strings.Repeat("x", 30)+"\n@daily claude -p hello")
	if got := j.Secrets["ANTHROPIC_API_KEY"]; got.Stored == "" || !slices.Contains(got.Hosts, "api.anthropic.com") {
		t.Errorf("got %+v", got)
	}
}

func FuzzCrontab(f *testing.F) {
	f.Add("A='$b'\nCRON_TZ=UTC\n# note\n*/5 1-2 * jan mon cd ~/a && B=$(dirname \"$0\") " +
		"./b --token=abcdefgh1 >> ${C:-log} 2>&1%in\n@reboot sh -c 'flock a -c b'")
	dirs := newHome(f)
	f.Fuzz(func(t *testing.T, text string) {
		reports, _ := Import(dirs, cron.Read("", text, dirs.Home), true)
		for _, report := range reports {
			if j, err := job.Parse(dirs, report.Name, []byte(report.Text)); report.Err == nil &&
				(err != nil || j.Enabled || j.Dir == "~") {
				t.Errorf("%v in:\n%s", err, report.Text)
			}
		}
	})
}

func TestADamagedRecordBlocksNoImport(t *testing.T) {
	const records = ".local/state/svc/imports/"
	dirs := newHome(t, records+"empty.json", "", records+"cut.json", `{"vers`)
	reports, err := Import(dirs, cron.Read("", "@daily date", dirs.Home), false)
	if err != nil || reports[0].Status != Imported {
		t.Fatalf("got %+v, %v", reports, err)
	}
	if err := Forget(dirs, "empty"); err != nil || fsx.Exists(recordFile(dirs, "empty")) {
		t.Errorf("the empty record stays: %v", err)
	}
	if _, err := Lookup(dirs, "cut"); !errors.Is(err, errDamaged) {
		t.Errorf("got %v for the damaged record", err)
	}
	if _, err := Records(newHome(t, records+"new.json", `{"version": 2}`)); err == nil {
		t.Error("a record from a newer svc was passed over")
	}
}
