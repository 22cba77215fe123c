package job

import "testing"

func TestTildeAllShortensHomeAndWhatIsInIt(t *testing.T) {
	got := Dirs{Home: "/home/a"}.TildeAll("read /home/a and /home/a/x, not /home/ab or /x/home/a; in /home/a")
	if want := "read ~ and ~/x, not /home/ab or /x/home/a; in ~"; got != want {
		t.Errorf("got %q", got)
	}
}
