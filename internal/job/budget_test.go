package job

import (
	"testing"

	"svc/internal/spend"
)

func TestOnlyAnAbsentRateTakesItsDefault(t *testing.T) {
	const million = 1_000_000
	for _, c := range []struct {
		keys string
		call spend.Call
		want float64
	}{
		{"", spend.Call{Usage: spend.Usage{CacheRead: million}}, 3},
		{", cache_read = 0", spend.Call{Usage: spend.Usage{CacheRead: million}}, 0},
		{"", spend.Call{Usage: spend.Usage{CacheWrite: million, CacheWriteLong: million}}, 6},
		{", cache_write = 0", spend.Call{Usage: spend.Usage{CacheWrite: million, CacheWriteLong: million}}, 0},
		{", cache_write_long = 0", spend.Call{Usage: spend.Usage{CacheWrite: million, CacheWriteLong: million}}, 3},
		{"", spend.Call{Tier: "fast", Usage: spend.Usage{Input: million}}, 6},
		{", fast = 0", spend.Call{Tier: "fast", Usage: spend.Usage{Input: million}}, 0},
		{", long_prompt = {above = 1, input = 0}", spend.Call{Usage: spend.Usage{Input: million, Output: million}}, 15},
		{", long_prompt = {above = 1, output = 0}", spend.Call{Usage: spend.Usage{Input: million, Output: million}}, 3},
	} {
		settings, err := ParseSettings(Dirs{}, []byte("prices.mine = {input = 3, output = 15"+c.keys+"}"))
		if err != nil {
			t.Fatal(err)
		}
		c.call.Model = "mine"
		if got := *settings.Prices.Cost(c.call); got != c.want {
			t.Errorf("with %q, %+v costs %v, want %v", c.keys, c.call, got, c.want)
		}
	}
}
