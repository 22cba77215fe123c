package agent

import (
	"errors"
	"maps"
	"os"
	"strings"
	"testing"
	"time"
)

const sessionWithRefusals = `{"timestamp":"2020-01-01T00:00:00Z","message":{"content":[{"id":"0","name":"Edit"}]}}
{"timestamp":"2020-01-01T00:00:00Z","message":{"content":[{"tool_use_id":"0"}]},%}
{"timestamp":"2020-01-02T00:00:00Z","message":{"content":"a prompt"}}
not JSON
{"timestamp":"2020-01-02T00:00:01Z","message":{"content":[{"id":"1","name":"Write"},{"id":"2","name":"Bash"}]}}
{"timestamp":"2020-01-02T00:00:02Z","message":{"content":[{"tool_use_id":"1"}]},%}
{"timestamp":"2020-01-02T00:00:03Z","message":{"content":[{"tool_use_id":"2","is_error":true}]}}`

func TestOnlyThisRunsRefusalsCount(t *testing.T) {
	for decision, want := range map[string]map[string]int{"reject": {"Write": 1}, "accept": {}} {
		session := strings.ReplaceAll(sessionWithRefusals, "%", `"permissionDecision":{"decision":"`+decision+`"}`)
		root, err := os.OpenRoot(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		defer root.Close()
		if err := errors.Join(root.MkdirAll("claude/projects/app", 0o700),
			root.WriteFile("claude/projects/app/1.jsonl", []byte(session), 0o600)); err != nil {
			t.Fatal(err)
		}
		if got := RefusedTools(root, "claude", time.Date(2020, 1, 2, 0, 0, 0, 0, time.UTC)); !maps.Equal(got, want) {
			t.Errorf("%s: got %v", decision, got)
		}
	}
}
