package job

import (
	"strings"

	"svc/internal/spend"
)

// budgets is one budget, a list of them, or "none".
func budgets() kind[[]spend.Budget] {
	return orNone(textOrList(listOf(parsedText(spend.ParseBudget)), func(text string) []any { return []any{text} }))
}

// prices is the [prices] table.
func prices() kind[spend.Prices] {
	byModel := mapOf(checkFilled, price())
	return kind[spend.Prices]{schema: byModel.schema, read: func(raw any) (spend.Prices, error) {
		written, err := byModel.read(raw)
		lowered := spend.Prices{}
		for model, price := range written {
			lowered[strings.ToLower(strings.TrimSpace(model))] = price
		}
		return lowered, err
	}}
}

func price() kind[spend.Price] {
	keys := tableOf(priceKeys)
	return kind[spend.Price]{schema: keys.schema, read: func(raw any) (spend.Price, error) {
		// Or a forgotten rate would be free, and a name with a dot would read as two tables.
		if rates, _ := raw.(map[string]any); rates["input"] == nil || rates["output"] == nil {
			return spend.Price{}, problem(`write "model-name" = { input = 3, output = 15 }, with the quotes`,
				"must have an input and an output price")
		}
		return keys.read(raw)
	}}
}

func priceKeys(p *spend.Price) table {
	optional := pointerTo(rate())
	return table{
		newKey("input", rate(), &p.Input, "US dollars per million tokens of input."),
		newKey("output", rate(), &p.Output, "The same for output, reasoning included."),
		newKey("cache_read", optional, &p.CacheRead, "The same for input read from the cache. By default, input."),
		newKey("cache_write", optional, &p.CacheWrite, "The same for input written to the cache. By default, input."),
		newKey("cache_write_long", optional, &p.CacheWriteLong,
			"The same for a cache that lasts an hour or more. By default, cache_write."),
		newKey("fast", optional, &p.Fast, "The factor for fast mode.").byDefault(2),
		tableKey("long_prompt", table{
			newKey("above", integer(1, 1e9), &p.LongPrompt.Above, "The most tokens of a prompt at the usual rates."),
			newKey("input", optional, &p.LongPrompt.Input, "The factor on the input and cache rates."),
			newKey("output", optional, &p.LongPrompt.Output, "The factor on the output rate."),
		}, "What a call with a long prompt costs more."),
	}
}

func rate() kind[float64] {
	return kind[float64]{schema: typed("number"), read: func(raw any) (float64, error) {
		n, isNumber := raw.(float64)
		if whole, ok := raw.(int64); ok {
			n, isNumber = float64(whole), true
		}
		if isNumber && n >= 0 && n <= 1e9 {
			return n, nil
		}
		return 0, wrongType(raw, "a number that is zero or more", "write it like 1.25, without quotes or a $")
	}}
}
