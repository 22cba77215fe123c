package gate

import (
	"slices"
	"testing"

	"svc/internal/fsx"
)

func TestSurveyNamesTheFoldersThatHadANumber(t *testing.T) {
	var s survey
	for _, dir := range []string{"/a", "/b", "/c"} {
		s.add(dir, fsx.Listed{Inode: 1})
		if dir != "/b" {
			s.add(dir, fsx.Listed{Inode: 7})
		}
	}
	if got := s.foldersWith(7); !slices.Equal(got, []string{"/a", "/c"}) {
		t.Errorf("got %v", got)
	}
	for range maxSurveyBytes {
		s.add("/large", fsx.Listed{Inode: 1})
	}
	s.add("/late", fsx.Listed{Inode: 9})
	if got := s.foldersWith(9); got != nil {
		t.Errorf("the survey grew past its bound: %v", got)
	}
}
