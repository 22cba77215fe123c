package job

import (
	"slices"
	"sync"
)

// Flag is the command-line flag that sets one key of a job file. The key's own reader checks its value.
type Flag struct {
	Name       string
	Table, Key string // as for Draft.Set
	Shape      FlagShape
	Usage      string
}

// FlagShape says what a flag takes.
type FlagShape int

// The flags of a list may be repeated. Words and numbers may also be given with commas.
const (
	OneText FlagShape = iota
	OnePath
	OneNumber
	OneSwitch
	TextList
	PathList
	WordList
	NumberList
)

// Flags returns the flags of the job keys, in the order of the help text: those that svc add and svc exec have in
// common, those of [fence], and those of svc add alone.
func Flags() (common, fence, add []Flag) {
	commonNames := []string{"preset", "expect", "timeout", "budget"}
	common = make([]Flag, len(commonNames))
	for _, flag := range jobFlags() {
		switch i := slices.Index(commonNames, flag.Name); {
		case i >= 0:
			common[i] = flag
		case flag.Table == "fence":
			fence = append(fence, flag)
		default:
			add = append(add, flag)
		}
	}
	return common, fence, add
}

// jobFlags is kept, since every start of svc builds several commands from it.
var jobFlags = sync.OnceValue(func() []Flag { return jobKeys(new(Job)).flags("") })

func (k key) withFlag(name string, shape FlagShape, usage string) key {
	k.flag = &Flag{Name: name, Key: k.name, Shape: shape, Usage: usage}
	return k
}

// flags returns the flags of a table's keys and of its inner tables.
func (t table) flags(tableName string) (flags []Flag) {
	for _, k := range t {
		if k.flag != nil {
			k.flag.Table = tableName
			flags = append(flags, *k.flag)
		}
		flags = append(flags, k.inner.flags(k.name)...)
	}
	return flags
}
