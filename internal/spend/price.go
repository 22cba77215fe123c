// Package spend knows what calls to a model use and cost, and what a budget allows. It touches no disk.
package spend

import (
	"strings"
	"sync"

	"github.com/BurntSushi/toml"

	"svc/configs"
)

// Usage counts tokens by how they are priced. No token is in two fields.
type Usage struct {
	Input          int64 `json:"input,omitempty"`
	CacheRead      int64 `json:"cache_read,omitempty"`
	CacheWrite     int64 `json:"cache_write,omitempty"`
	CacheWriteLong int64 `json:"cache_write_long,omitempty"` // to a cache that lasts an hour or more
	Output         int64 `json:"output,omitempty"`           // with reasoning
}

// Tokens returns the sum.
func (u Usage) Tokens() int64 {
	return u.Input + u.CacheRead + u.CacheWrite + u.CacheWriteLong + u.Output
}

// Plus returns both together.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Input + v.Input, u.CacheRead + v.CacheRead, u.CacheWrite + v.CacheWrite,
		u.CacheWriteLong + v.CacheWriteLong, u.Output + v.Output}
}

// Call is what one request to a model used.
type Call struct {
	Model string
	Tier  string // the API's name for the speed of service
	Usage
	Estimated bool // the API did not say, or not to the end
}

// Price is one model's rates, in US dollars per million tokens. A rate that is nil has its default.
type Price struct {
	Input          float64    `toml:"input"`
	Output         float64    `toml:"output"`
	CacheRead      *float64   `toml:"cache_read"`
	CacheWrite     *float64   `toml:"cache_write"`
	CacheWriteLong *float64   `toml:"cache_write_long"`
	Fast           *float64   `toml:"fast"` // the factor for fast mode
	LongPrompt     LongPrompt `toml:"long_prompt"`
}

// LongPrompt holds the factors on all rates of a call whose prompt has more than Above tokens.
type LongPrompt struct {
	Above  int      `toml:"above"`
	Input  *float64 `toml:"input"`
	Output *float64 `toml:"output"`
}

const defaultFast = 2

func orDefault(rate *float64, fallback float64) float64 {
	if rate == nil {
		return fallback
	}
	return *rate
}

// Of returns the cost of tokens at the standard rates.
func (p Price) Of(u Usage) float64 {
	write := orDefault(p.CacheWrite, p.Input)
	return (float64(u.Input)*p.Input + float64(u.CacheRead)*orDefault(p.CacheRead, p.Input) +
		float64(u.CacheWrite)*write + float64(u.CacheWriteLong)*orDefault(p.CacheWriteLong, write) +
		float64(u.Output)*p.Output) / 1e6
}

// Prices are the user's own, by model in lower case. Their methods fall back on the built-in ones.
type Prices map[string]Price

var builtInPrices = sync.OnceValue(func() Prices {
	var prices Prices
	if _, err := toml.Decode(configs.Prices, &prices); err != nil {
		panic(err) // it is embedded, and the tests read it
	}
	return prices
})

// Find returns a model's price. A name is shortened only by parts that do not change the price, since a longer name
// can be a far dearer model, as gpt-5-pro is.
func (p Prices) Find(model string) (Price, bool) {
	model = strings.ToLower(model)
	bare := model[strings.LastIndexByte(model, '/')+1:] // as in "models/gemini-…" and "openai/gpt-…"
	family := withoutVersion(bare)
	for _, prices := range []Prices{p, builtInPrices()} {
		for _, name := range []string{model, bare, family} {
			if price, ok := prices[name]; ok {
				return price, true
			}
		}
	}
	return Price{}, false
}

// withoutVersion drops a date, "-latest", or "-preview" and what follows it. It also undoes how resellers spell
// Anthropic's names, as in "us.anthropic.claude-sonnet-4-5-20250929-v1:0" and "claude-sonnet-4.5".
func withoutVersion(model string) string {
	if _, name, found := strings.Cut(model, "anthropic."); found {
		model, _, _ = strings.Cut(name, "-v1")
	}
	if strings.HasPrefix(model, "claude-") {
		model = strings.ReplaceAll(model, ".", "-")
	}
	model, _, _ = strings.Cut(model, "@")
	model, _, _ = strings.Cut(model, "-preview")
	if at := strings.LastIndex(model, "-20"); at > 0 && strings.Trim(model[at:], "-0123456789") == "" {
		model = model[:at]
	}
	return strings.TrimSuffix(model, "-latest")
}

// Cost returns what a call costs, or nil if its model or its tier has no known price.
func (p Prices) Cost(c Call) *float64 {
	price, known := p.Find(c.Model)
	if !known {
		return nil
	}
	prompt, output := c.Usage, Usage{Output: c.Output}
	prompt.Output = 0
	cost := price.Of(c.Usage)
	if long := price.LongPrompt; long.Above > 0 && prompt.Tokens() > int64(long.Above) {
		cost = price.Of(prompt)*orDefault(long.Input, 1) + price.Of(output)*orDefault(long.Output, 1)
	}
	factor, known := price.factor(c.Tier)
	if !known {
		return nil
	}
	return new(cost * factor)
}

func (p Price) factor(tier string) (factor float64, known bool) {
	switch tier {
	case "", "auto", "default", "standard", "scale", "on_demand":
		return 1, true
	case "flex":
		return 0.5, true
	case "fast", "priority":
		return orDefault(p.Fast, defaultFast), true
	}
	return 0, false
}

// Name is the name under which the call is kept. A tier without a known factor makes it a model of its own.
func (c Call) Name() string {
	if _, known := (Price{}).factor(c.Tier); !known {
		return c.Model + ":" + c.Tier
	}
	return c.Model
}

// Highest returns the highest known rate for each kind of token.
func (p Prices) Highest() Price {
	var top Price
	var read, write, writeLong float64
	for _, prices := range []Prices{p, builtInPrices()} {
		for _, price := range prices {
			top.Input, top.Output = max(top.Input, price.Input), max(top.Output, price.Output)
			read = max(read, orDefault(price.CacheRead, 0))
			write = max(write, orDefault(price.CacheWrite, 0), price.Input)
			writeLong = max(writeLong, orDefault(price.CacheWriteLong, 0), write)
		}
	}
	top.CacheRead, top.CacheWrite, top.CacheWriteLong = &read, &write, &writeLong
	return top
}
