package undo

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"svc/daemon/disk"
)

// indexFile lists the undo folders of all runs with their sizes, oldest first, under a running total. So a run that
// stays within the limit pays for one line, however long the history is.
const indexFile = "undo.index"

type indexEntry struct {
	dir   string // relative to the state folder
	bytes int64
}

// Prune counts a newly sealed run's undo folder against keep, and removes older ones until all fit. It returns the
// folders that it removed, and does nothing if the run has no undo data.
func Prune(stateDir, dir string, sealed Summary, keep int64) (removed []string, err error) {
	if sealed.Bytes == 0 {
		return nil, nil
	}
	rel, err := filepath.Rel(stateDir, dir)
	if err == nil {
		trash := disk.NewTrash(stateDir)
		removed, err = prune(stateDir, indexEntry{rel, sealed.Bytes}, keep, trash)
		trash.Empty()
	}
	if err != nil {
		return removed, fmt.Errorf("cannot remove old undo data: %w", err)
	}
	return removed, nil
}

func prune(stateDir string, added indexEntry, keep int64, trash *disk.Trash) (removed []string, err error) {
	index, err := disk.Lock(filepath.Join(stateDir, indexFile), os.O_RDWR|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	defer disk.Unlock(index)
	head := make([]byte, len(indexHead(0)))
	_, _ = index.ReadAt(head, 0)
	dec := decoder{rest: string(head)}
	if err := dec.header(indexFile); err != nil && !errors.Is(err, errDamaged) {
		return nil, err
	}
	if total := dec.num() + added.bytes; dec.end() && total <= keep {
		end, err := index.Seek(0, io.SeekEnd)
		if err != nil {
			return nil, err
		}
		return nil, writeIndex(index, end, total, []indexEntry{added})
	}
	entries, err := readIndex(index, stateDir)
	if err != nil {
		return nil, err
	}
	entries, removed = evict(stateDir, entries, keep-added.bytes, keep/20, trash)
	entries = append(entries, added)
	return removed, writeIndex(index, int64(len(head)), sum(entries), entries)
}

func indexHead(total int64) []byte {
	var e encoder
	return fmt.Appendf(e.header(indexFile).buf, "%019d \n", total)
}

// readIndex leaves out the folders that have gone with their runs.
func readIndex(index *os.File, stateDir string) (entries []indexEntry, err error) {
	text, err := io.ReadAll(index)
	dec := decoder{rest: string(text[min(len(indexHead(0)), len(text)):])}
	for dec.more() {
		if e := (indexEntry{dec.text(), dec.num()}); dec.end() && filepath.IsLocal(e.dir) && exists(filepath.Join(stateDir, e.dir, manifestFile)) {
			entries = append(entries, e)
		}
	}
	return entries, err
}

func writeIndex(index *os.File, offset, total int64, entries []indexEntry) error {
	var e encoder
	for _, entry := range entries {
		e.text(entry.dir).num(entry.bytes).end()
	}
	if _, err := index.WriteAt(indexHead(total), 0); err != nil {
		return err
	}
	if _, err := index.WriteAt(e.buf, offset); err != nil {
		return err
	}
	return index.Truncate(offset + int64(len(e.buf)))
}

func sum(entries []indexEntry) (bytes int64) {
	for _, e := range entries {
		bytes += e.bytes
	}
	return bytes
}

// evict frees some slack beyond what is needed, or else a full store would have every run read the whole index.
func evict(stateDir string, entries []indexEntry, room, slack int64, trash *disk.Trash) (kept []indexEntry, removed []string) {
	total := sum(entries)
	if total <= room {
		return entries, nil
	}
	for _, e := range entries {
		dir := filepath.Join(stateDir, e.dir)
		if needed := total > room || total > room-slack && e.bytes <= slack; needed && removeUnused(dir, trash) {
			total, removed = total-e.bytes, append(removed, dir)
		} else {
			if kept = append(kept, e); !needed {
				slack = 0
			}
		}
	}
	return kept, removed
}

// removeUnused spares a run whose undo has begun.
func removeUnused(dir string, trash *disk.Trash) bool {
	lock, err := disk.Open(dir, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer disk.Unlock(lock)
	return disk.Flock(lock, unix.LOCK_EX|unix.LOCK_NB) == nil && !Unfinished(dir) && trash.Take(dir) == nil
}
