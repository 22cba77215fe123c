package run

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"svc/internal/denial"
	"svc/internal/job"
	"svc/internal/state/event"
	"svc/internal/state/store"
	"svc/policy"
)

// denialLog logs and counts the attempts that a run's fence and proxy stopped.
type denialLog struct {
	log     *runLog
	counts  *event.Denials
	trace   bool // leave none out
	unknown bool // a fence could not tell of all
	hidden  hiddenReads
}

// reporter returns the function that takes the denials of one fence.
func (l *denialLog) reporter(s *setup) func(denial.Denial) {
	return func(d denial.Denial) {
		isNoise, isOwnFile := isStartupNoise(s, d), isUsersFile(s, d)
		if !l.trace && isNoise && !isOwnFile {
			return // a log full of that would hide the rest
		}
		for _, text := range []*string{&d.Path, &d.Host, &d.Program, &d.Rule} {
			*text = l.log.mask.String(*text)
		}
		d.Request = "" // only the person who is asked sees it
		if isNoise && isOwnFile {
			l.hidden.add(d)
		}
		if l.trace || !isNoise {
			l.counts.Add(d)
		}
	}
}

// isStartupNoise reports whether a denial is only a program looking around as it starts.
func isStartupNoise(s *setup, d denial.Denial) bool {
	looks := d.Op == denial.Read || (d.Op == denial.Connect && d.Host == "") || policy.IsMacKind(string(d.Op))
	return d.Op == denial.System || (looks && isHarmless(s, d)) || touchesBorrowedObject(s, d)
}

// touchesBorrowedObject reports whether git has tried to renew the time of an object that a clone borrows. It does so
// whenever it adds content that the history has, and then makes a copy of its own.
func touchesBorrowedObject(s *setup, d denial.Denial) bool {
	touches := d.Op == denial.Touch || (s.system != policy.Linux && d.Op == denial.Write && d.Program == "git")
	return s.clone != "" && touches &&
		doublestar.MatchUnvalidated("**/objects/{??/*,pack/pack-*.pack}", d.Path)
}

// needsAttention reports whether the user should grant or dismiss a denial. No list can hold all that a Mac's programs
// ask the system for and do without, so such a question counts only if the run failed or the user was looking.
func needsAttention(s *setup, d denial.Denial, questionsCount bool) bool {
	if d.Op == denial.System || d.Op == denial.Hidden || isHarmless(s, d) || touchesBorrowedObject(s, d) {
		return false
	}
	isQuestion := policy.IsMacKind(string(d.Op)) && d.Path != "" &&
		policy.MacExtraFor(policy.MacKind(d.Op), d.Path).Kind != ""
	// Python's urllib3, and so pip, binds a port as it loads, only to see whether there is IPv6.
	// Browsers and image loaders try to make a sandbox of their own, and some go on without.
	isQuestion = isQuestion || d.Op == denial.Listen || d.Op == denial.Sandbox
	return !isQuestion || questionsCount
}

// isHarmless reports whether a preset lists the denial as one that its programs always cause.
func isHarmless(s *setup, d denial.Denial) bool {
	if d.Op == denial.Read && d.Path != "" &&
		(s.tools.OnlyListedAbove(s.policy.Dir, d) || isDatabaseFolder(s.policy, d.Path)) {
		return true
	}
	listed := slices.ContainsFunc(s.plan.Harmless, d.Matches)
	if !listed || d.Op == denial.Read || !filepath.IsAbs(d.Path) {
		return listed
	}
	// A shell reads ~/.bashrc as a matter of course. Nothing writes it as one.
	isProtected := policy.ProtectedName(d.Path) != "" && !s.policy.IsPackaged(d.Path)
	return !isProtected && s.policy.Decide(d.Path).Key != policy.KeyCredential
}

// isDatabaseFolder reports whether a folder holds a database that was granted file by file. SQLite opens the folder to
// sync it, and goes on if it may not.
func isDatabaseFolder(p *policy.Policy, folder string) bool {
	return slices.ContainsFunc(p.Rules, func(r policy.Rule) bool {
		return r.IsWriteGrant() && strings.HasSuffix(r.Path, "-journal") && filepath.Dir(r.Path) == folder
	})
}

// record notes what was tried, and how much of it the job had not tried before. Unless watched, only a clone was made,
// which is not traced.
func (l *denialLog) record(records *store.Store, record *store.Run, s *setup, watched bool) error {
	if l.trace && watched {
		for _, d := range s.tools.Hidden() {
			l.reporter(s)(d)
		}
	}
	var doubts []denial.Denial
	if showsNoWork(record, s) {
		doubts = l.hidden.list()
	}
	for _, d := range doubts {
		if !l.trace {
			l.counts.Add(d)
		}
	}
	refusedTools := toolDenials(record, s)
	for i, d := range refusedTools {
		refusedTools[i].Path = l.log.mask.String(d.Path)
	}
	record.Denials = append(l.counts.Distinct(), refusedTools...)
	adviseOnTools(record, s)
	if !l.unknown {
		record.Denied = new(l.counts.Total())
	}
	// `touch` alone makes two calls, so one target counts once for reading and once for all else.
	type use struct {
		target string
		isRead bool
	}
	seen := map[use]bool{}
	var notable []denial.Denial
	for i, d := range record.Denials {
		u := use{d.Target(), d.Op == denial.Read}
		isDoubt := slices.ContainsFunc(doubts, func(doubt denial.Denial) bool { return doubt.Key() == d.Key() })
		isIdle := record.Outcome == store.OK && s.tools.OnlyLookedUp(d)
		if !seen[u] && !isIdle && (isDoubt || needsAttention(s, d, l.trace || record.Outcome.NeedsAttention())) {
			notable = append(notable, d)
		}
		seen[u] = true
		record.Denials[i].Harmless = l.trace && !isDoubt && (isIdle || !needsAttention(s, d, true))
	}
	return records.UpdateJob(s.job.Name, func(state *store.JobState) {
		digest := s.job.Digest
		if s.job.Exec && !job.IsExecName(s.job.Name) { // flags on top of a job are no edit of its file
			digest = cmp.Or(state.TracedDigest, digest)
		}
		if record.Outcome == store.OK && !s.job.Exec && len(refusedTools) == 0 {
			// An agent's permissions are put right in a script or a project, with no edit of the job's file.
			state.NewDenials = slices.DeleteFunc(state.NewDenials, func(d denial.Denial) bool {
				return d.Op == denial.Tool
			})
		}
		record.NewDenials = state.NoteDenials(digest, notable)
		// A job on trial is traced until it has worked, so that its first good run shows all that it missed.
		if watched && !s.job.Exec && (s.job.Enabled || record.Outcome == store.OK) {
			state.TracedDigest = s.job.Digest
		}
	})
}
