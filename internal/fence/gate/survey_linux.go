package gate

import (
	"slices"

	"svc/internal/fsx"
)

const (
	// maxSurveyBytes covers up to a million files.
	maxSurveyBytes = 4 << 20
	// Each question goes through all the numbers, so after so many a search of the folders is no slower.
	maxSurveyQuestions = 100
)

// survey keeps the inode numbers that the policy's scan of the write grants has come across. The search for a file's
// other names starts in the folders that had its number, and so seldom has to list the grants a second time.
type survey struct {
	folders   []surveyedFolder
	bytes     int
	questions int
}

type surveyedFolder struct {
	path    string
	numbers []uint32 // their low halves
}

func (s *survey) add(dir string, entries []fsx.Listed) {
	const bytesPerFolder, bytesPerEntry = 48, 4
	s.bytes += bytesPerFolder + len(dir) + bytesPerEntry*len(entries)
	if s.bytes > maxSurveyBytes {
		return
	}
	numbers := make([]uint32, len(entries))
	for i, e := range entries {
		numbers[i] = uint32(e.Inode)
	}
	s.folders = append(s.folders, surveyedFolder{dir, numbers})
}

func (s *survey) foldersWith(number uint64) (paths []string) {
	s.questions++
	if s.questions > maxSurveyQuestions {
		s.folders = nil
	}
	for _, f := range s.folders {
		if slices.Contains(f.numbers, uint32(number)) {
			paths = append(paths, f.path)
		}
	}
	return paths
}
