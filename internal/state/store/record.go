package store

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"svc/internal/fsx"
)

// maxDenials bounds the denials that a record or a job's state lists.
const maxDenials = 500

// Begin makes the run's folder and puts its record on the disk, with one sync. It fills in a missing
// ID and start. The run is live until Finish, or until this process dies.
func (s *Store) Begin(run *Run) error {
	if err := s.begin(run); err != nil {
		return cannotRecord(run.Job, err)
	}
	return nil
}

func cannotRecord(job string, err error) error {
	return fsx.Explain(fmt.Errorf("cannot record a run of %s: %w", job, err))
}

func (s *Store) begin(run *Run) error {
	if run.Started.IsZero() {
		run.Started = time.Now()
	}
	if run.ID == "" {
		run.ID = s.NewRunID(run.Job, run.Started)
	}
	if !isID(run.ID) {
		return fmt.Errorf("%q is not a run's ID", run.ID)
	}
	if err := checkName(run.Job); err != nil {
		return err
	}
	run.PID = os.Getpid()
	live := s.paths.LiveRecord(run.Job, run.ID)
	file, err := fsx.Lock(live, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	if err := s.publish(file, run); err != nil {
		_ = os.Remove(live)
		fsx.Unlock(file)
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[live] = file
	return nil
}

// publish writes the record before it links it into the history, so no reader meets half of it.
// Journaling filesystems commit a new file's names along with the file, so one sync does for both.
func (s *Store) publish(file *os.File, run *Run) error {
	if err := appendRecord(file, run); err != nil {
		return err
	}
	if err := s.link(run.Job, run.ID); err != nil {
		_ = os.Remove(s.RunDir(run.Job, run.ID))
		return err
	}
	if !run.Live() {
		return nil
	}
	var err error
	if run.interest() != "" {
		err = s.markForReview(run)
	}
	if err == nil {
		err = file.Sync()
	}
	if err != nil {
		_ = s.MarkReviewed(run.Job, run.ID)
		_ = fsx.RemoveTree(s.RunDir(run.Job, run.ID))
	}
	return err
}

func (s *Store) link(job, id string) error {
	if err := os.MkdirAll(s.RunDir(job, id), 0o700); err != nil {
		return err
	}
	return os.Link(s.paths.LiveRecord(job, id), s.runPaths(job, id).Record())
}

func appendRecord(file *os.File, run *Run) error {
	line, err := run.MarshalJSON()
	if err != nil {
		return err
	}
	return fsx.AppendLines(file, append(line, '\n'))
}

// Finish records how a run from Begin ended, filling in a missing end. A skip absorbs the same skip before it.
// If the record cannot be written the run reads as interrupted.
func (s *Store) Finish(run *Run) error {
	live := s.paths.LiveRecord(run.Job, run.ID)
	s.mu.Lock()
	file := s.open[live]
	delete(s.open, live)
	s.mu.Unlock()
	if file == nil {
		return cannotRecord(run.Job, errors.New("it has not begun"))
	}
	defer fsx.Unlock(file)
	if run.Ended.IsZero() {
		run.Ended = time.Now()
	}
	run.Outcome = cmp.Or(run.Outcome, Interrupted)
	run.Denials = run.Denials[:min(len(run.Denials), maxDenials)]
	var err error
	if run.Outcome == Skipped {
		err = s.finishSkip(file, run)
	} else {
		err = appendEnd(file, run)
	}
	// A run of exec has no mark to replace, and its caller is waiting.
	if err == nil && (run.Trigger != TriggerExec || run.interest() != "") {
		_ = s.markForReview(run) // if this fails, the mark from Begin stays
	}
	if err == nil {
		err = os.Remove(live)
	}
	if err != nil {
		return cannotRecord(run.Job, err)
	}
	return nil
}

func appendEnd(file *os.File, run *Run) error {
	err := appendRecord(file, run)
	if err != nil && len(run.Proof)+len(run.Denials) > 0 {
		// On a full disk, the outcome alone still fits in the block that Begin took.
		brief := *run
		brief.Proof, brief.Denials = nil, nil
		err = appendRecord(file, &brief)
	}
	// The caller of exec has seen the result and is waiting; nothing acts on that record after a power cut.
	if err != nil || run.Trigger == TriggerExec {
		return err
	}
	return file.Sync()
}

// Amend changes the record of a run that has ended.
func (s *Store) Amend(job, id string, change func(*Run)) error {
	return s.amend(job, id, change, (*Run).interest)
}

func (s *Store) amend(job, id string, change func(*Run), interest func(*Run) Interest) error {
	lock, err := s.lockJob(job)
	if err != nil {
		return cannotRecord(job, err)
	}
	defer fsx.Unlock(lock)
	run, err := s.Run(job, id)
	if err != nil {
		return err
	}
	if run.Live() {
		return cannotRecord(job, errors.New("it is still running"))
	}
	before := run
	change(&run)
	err = s.rewrite(&run)
	// Keeping, dropping or undoing a run reviews it. Work that is saved late brings it back for review.
	if decided := run.Work != before.Work || (run.Undone && !before.Undone); err == nil && decided {
		err = s.mark(&run, interest(&run))
	}
	if err != nil {
		return cannotRecord(job, err)
	}
	return nil
}

// rewrite appends a later version of a record whose process is gone. The caller has locked the job.
func (s *Store) rewrite(run *Run) error {
	file, err := fsx.Open(s.runPaths(run.Job, run.ID).Record(), os.O_RDWR)
	if err != nil {
		return err
	}
	if err := errors.Join(appendEnd(file, run), file.Close()); err != nil {
		return err
	}
	now := time.Now()
	return os.Chtimes(s.jobDir(run.Job), now, now)
}
