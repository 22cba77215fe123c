package agent

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"
	"time"
)

// RefusedTools counts by name the tools that Claude Code has been refused since a time, from the sessions below its
// folder. They tell what plain output, a redirect or a wrapper's filter hides. The job can write that folder, so the
// reading stays inside root and is bounded, and what cannot be read is passed over.
func RefusedTools(root *os.Root, folder string, since time.Time) map[string]int {
	const mostEntries, mostBytes = 100_000, 256 << 20
	refused := map[string]int{}
	entries, unread := 0, io.LimitedReader{N: mostBytes}
	_ = fs.WalkDir(root.FS(), path.Join(folder, "projects"), func(name string, entry fs.DirEntry, err error) error {
		entries++
		if entries > mostEntries {
			return fs.SkipAll
		}
		if err != nil || !entry.Type().IsRegular() || path.Ext(name) != ".jsonl" {
			return nil
		}
		// A file's time may lag behind the clock.
		if info, err := entry.Info(); err != nil || info.ModTime().Before(since.Add(-2*time.Second)) {
			return nil
		}
		if file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
			defer file.Close()
			unread.R = file
			if size, found := searchForRefusal(&unread); found {
				countRefusals(io.NewSectionReader(file, 0, size), since, refused)
			}
		}
		return nil
	})
	return refused
}

const longestLine = 16 << 20

// searchForRefusal spares most sessions the parsing, which is far slower. It returns how much it has read.
func searchForRefusal(session *io.LimitedReader) (size int64, found bool) {
	size = session.N
	lines := bufio.NewScanner(session)
	lines.Buffer(make([]byte, 64<<10), longestLine)
	for lines.Scan() {
		found = found || bytes.Contains(lines.Bytes(), []byte(`"reject"`))
	}
	return size - session.N, found
}

func countRefusals(session io.Reader, since time.Time, refused map[string]int) {
	const mostTools, longestName = 20, 100
	tools := map[string]string{} // by the ID of their use
	lines := bufio.NewScanner(session)
	lines.Buffer(nil, longestLine)
	for lines.Scan() {
		var line struct {
			Timestamp          time.Time
			PermissionDecision struct{ Decision string }
			Message            struct {
				Content []struct {
					ID, Name string
					Answers  string `json:"tool_use_id"`
				}
			}
		}
		if json.Unmarshal(lines.Bytes(), &line) != nil || line.Timestamp.Before(since.Truncate(time.Millisecond)) {
			continue
		}
		for _, block := range line.Message.Content {
			switch name := tools[block.Answers]; {
			case block.ID != "" && len(block.Name) <= longestName:
				tools[block.ID] = block.Name
			case name == "", line.PermissionDecision.Decision != "reject":
			case refused[name] > 0 || len(refused) < mostTools:
				refused[name]++
			}
		}
	}
}
