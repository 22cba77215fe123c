package gate

import (
	"slices"
	"testing"

	"svc/internal/fsx"
)

func TestSurveyNamesTheFoldersThatHadANumber(t *testing.T) {
	var s survey
	s.add("/a", []fsx.Listed{{Inode: 1}, {Inode: 7}})
	s.add("/b", []fsx.Listed{{Inode: 2}})
	s.add("/c", []fsx.Listed{{Inode: 7}})
	if got := s.foldersWith(7); !slices.Equal(got, []string{"/a", "/c"}) {
		t.Errorf("got %v", got)
	}
	s.add("/large", make([]fsx.Listed, maxSurveyBytes/4))
	s.add("/late", []fsx.Listed{{Inode: 9}})
	if got := s.foldersWith(9); got != nil {
		t.Errorf("the survey grew past its bound: %v", got)
	}
}
