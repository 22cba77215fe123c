package allow

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"svc/internal/denial"
	"svc/internal/fsx"
	"svc/internal/job"
	"svc/internal/state/store"
	"svc/policy"
)

// places are what deterministic jobs do, one place at a time. A % stands for letters that differ in each run.
var places = []string{
	"read ~/notes/a; read ~/notes/b",
	"read ~/notes ls; rename ~/notes/a mv; rename ~/notes/b mv",
	"read ~/notes/c; write ~/notes/sed%; rename ~/notes/c",
	"read ~/todo; write ~/todo",
	"read ~/logs/app.log; write ~/logs/app.log",
	"mkdir ~/logs mkdir; write ~/logs/run.%; delete ~/logs/app.log",
	"mkdir ~/out mkdir; mkdir ~/out/tmp.%",
	"read ~/out ls; delete ~/out/old/x; write ~/out/%",
	"read ~/Documents mkdir; mkdir ~/Documents/reports mkdir; write ~/Documents/reports/r.%",
	"read ~/shortcut/x; write ~/shortcut/x",
	"read ~/data ls; write ~/data/x",
	"read ~/data/x; write ~/data/s.db; write ~/data/s.db-wal; write ~/data/s.db-shm",
	"write ~/s.db; write ~/s.db-journal; delete ~/s.db-journal",
	"read ~/up.git/HEAD git; read ~/up.git/refs git; mkdir ~/up.git/objects/tmp-% git; write ~/up.git/refs/heads/b git",
	"read ~/code/one/.git git; read ~/code/one/README git; write ~/code/one/.git/index.lock git; write ~/code/one/n",
	"read ~/kit/lib/a.sh; read ~/kit/lib/b.txt; write ~/kit/lib/b.txt",
	"connect api.test", "connect api.test:8443", "connect registry.npmjs.org; connect registry.yarnpkg.com",
}

// earlierGrants are what a job's file may hold already.
var earlierGrants = map[string][]string{
	KeyRead:  {"~/notes", "~/notes/a", "~/data/x", "~/shortcut", "$HOME/logs", "~/todo", "~/up.git/refs", "~/code/one"},
	KeyWrite: {"~/notes", "~/logs/app.log", "~/data", "~/kit", "~/out/old"},
}

func (h home) editor(t *testing.T, text []byte) *Editor {
	t.Helper()
	dirs := job.Dirs{
		Home: string(h), Config: h.path("~/.config/svc"), State: t.TempDir(), Data: h.path("~/.local/share/svc"),
	}
	must(t, job.Save(dirs.JobFile("j"), text))
	j, err := job.Parse(dirs, "j", text)
	must(t, err)
	records, err := store.Open(dirs.State)
	must(t, err)
	resolve := func(j *job.Job) (*job.Plan, *policy.Policy, error) {
		plan, err := j.Expand(dirs, job.Settings{Path: "/bin"}, job.Instance{OS: policy.Linux})
		if err != nil {
			return nil, nil, err
		}
		fence, err := policy.Resolve(policy.Request{
			OS: policy.Linux, Home: dirs.Home, Dir: plan.Dir, Layers: plan.Layers, Own: []string{dirs.Config},
		})
		return plan, fence, err
	}
	return &Editor{Job: j, Text: text, Dirs: dirs, Store: records, Resolve: resolve}
}

// permits is the fence's own answer, without the proposer's.
func permits(t *testing.T, fence *policy.Policy, d denial.Denial) bool {
	t.Helper()
	if d.Host != "" {
		name, port, err := policy.SplitHost(d.Host)
		must(t, err)
		return fence.Network.Decide(name, max(port, 443)).Access != policy.HostRefused
	}
	path, links, err := fsx.RealPath(d.Path)
	must(t, err)
	for _, link := range links {
		if !slices.ContainsFunc(fence.Links, func(known policy.Link) bool { return known.Path == link.Path }) {
			return false
		}
	}
	access := fence.Decide(path).Access
	if (d.Op == denial.Mkdir || d.Program == "mkdir") && fsx.Exists(path) {
		leadsOn := func(r policy.Rule) bool { return r.Access != policy.Closed && fsx.Within(r.Path, path) }
		return access != policy.Closed || slices.ContainsFunc(fence.Rules, leadsOn)
	}
	return access == policy.Write || (access == policy.Read && d.Op == denial.Read)
}

// firstDenial is a run that stops at the first attempt that the job's fence refuses.
func firstDenial(t *testing.T, e *Editor, attempts []denial.Denial) (denial.Denial, bool) {
	t.Helper()
	_, fence, err := e.Resolve(e.Job)
	must(t, err)
	i := slices.IndexFunc(attempts, func(d denial.Denial) bool { return !permits(t, fence, d) })
	return attempts[max(i, 0)], i >= 0
}

// isInReadOnlyPart reports whether an entry of read inside a grant of write refuses d. No earlier round can know
// that the job needs to change that part.
func isInReadOnlyPart(t *testing.T, e *Editor, d denial.Denial) bool {
	t.Helper()
	_, fence, err := e.Resolve(e.Job)
	must(t, err)
	verdict := fence.Decide(fsx.Real(d.Path))
	return verdict.Key == policy.KeyRead && fence.Decide(filepath.Dir(verdict.Subject)).IsGrant()
}

func (e *Editor) proposeFor(t *testing.T, denials ...denial.Denial) Proposal {
	t.Helper()
	must(t, e.Store.UpdateJob("j", func(state *store.JobState) { state.NoteDenials(e.Job.Digest, denials) }))
	proposal, err := e.Propose(false)
	must(t, err)
	return proposal
}

func TestAJobWorksWithinTwoRoundsForEachPlace(t *testing.T) {
	h := newHome(t)
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 1))
		var draft job.Draft
		draft.Set("", "command", "true")
		draft.Set("", "dir", "~/dev/app")
		for _, key := range []string{KeyRead, KeyWrite} {
			isLeftOut := func(string) bool { return random.IntN(4) > 0 }
			draft.Set("fence", key, slices.DeleteFunc(slices.Clone(earlierGrants[key]), isLeftOut))
		}
		e := h.editor(t, draft.Render())
		var done []string
		for _, i := range random.Perm(len(places))[:3] {
			done = append(done, places[i]) // a later grant must not spoil an earlier place
			for round := 0; ; round++ {
				letters := fmt.Sprintf("x%dQ%c", 10+random.IntN(90), 'a'+random.IntN(26)) + "Z"
				d, stopped := firstDenial(t, e, h.denials(strings.ReplaceAll(strings.Join(done, "; "), "%", letters)))
				if !stopped {
					break
				}
				if round > 2 || (round == 2 && !isInReadOnlyPart(t, e, d)) {
					t.Fatalf("seed %d: %q is still refused %+v under\n%s", seed, places[i], d, e.Text)
				}
				must(t, e.Grant(e.proposeFor(t, d).Grants))
				_, again := firstDenial(t, e, []denial.Denial{d})
				if again || strings.Contains(string(e.Text), letters) {
					t.Fatalf("seed %d: for %+v it saved\n%s", seed, d, e.Text)
				}
			}
		}
	}
}

func TestAGrantThatWouldNotHelpIsNotProposed(t *testing.T) {
	h := newHome(t)
	must(t, os.Symlink("../data", filepath.Join(string(h), "out/link")))
	e := h.editor(t, []byte(`command = "true"
dir = "~/dev/app"
fence = {read = ["~/out/link"], readonly = ["~/logs/*.log"]}`))
	p := e.proposeFor(t, h.denials("write ~/logs/app.log; write ~/out/new; write ~/todo")...)
	if h.grants(p) != "write ~/todo" || len(p.Refused) != 2 {
		t.Errorf("got %q and %v", h.grants(p), p.Refused)
	}
}

func TestASymlinkStaysVisibleWhenItsTargetBecomesWritable(t *testing.T) {
	h := newHome(t)
	e := h.editor(t, []byte("command = 'true'\nfence.read = ['~/shortcut/x']\n"))
	must(t, e.Grant(e.proposeFor(t, h.denials("write ~/data/x")...).Grants))
	if d, refused := firstDenial(t, e, h.denials("write ~/data/x; read ~/shortcut/x")); refused {
		t.Errorf("%+v is refused under\n%s", d, e.Text)
	}
}

func TestAPortIsSavedAsANumber(t *testing.T) {
	h := newHome(t)
	e := h.editor(t, []byte("command = 'true'\n"))
	must(t, e.Grant(e.proposeFor(t, h.denials("listen localhost:3000")...).Grants))
	if !strings.Contains(string(e.Text), "listen = [3000]") {
		t.Errorf("saved %s", e.Text)
	}
}

func TestAReadOnlyPartOfAWriteGrantStays(t *testing.T) {
	h := newHome(t)
	e := h.editor(t, []byte(`command = "true"
dir = "~/dev/app"
fence = {write = ["~/out/old"], read = ["~/out/old/x", "~/out"]}`))
	must(t, e.Grant(e.proposeFor(t, h.denials("write ~/out/new")...).Grants))
	if !strings.Contains(string(e.Text), `{write = ["~/out/old", "~/out"], read = ["~/out/old/x"]}`) {
		t.Errorf("saved %s", e.Text)
	}
}
