package carry

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"go.yaml.in/yaml/v3"

	"svc/internal/lazy"
)

// Copy is what a job may see of a settings file.
type Copy struct {
	Text    []byte
	LeftOut []string // keys, fit to be shown
	// IsWhole says that the file holds no secret even in a comment, so that the job may read the file itself.
	IsWhole bool
}

// secretLike finds what the parsers pass over, such as an old login in a comment.
var secretLike = lazy.Regexp(`(?i)token|passw|secret|_auth|authident|api.?key|://[^/\s]*@|(#|;|<!--).*[a-z0-9]{20}`)

// Filter copies the keys that match the globs, in which dots separate the levels. A key is copied with all below it,
// unless its glob ends in "=". A glob that starts with "!" excludes a name at any level.
// The error quotes nothing from the text.
func Filter(format Format, text []byte, globs []string) (c Copy, err error) {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	f := &filter{texts: globs}
	for _, glob := range globs {
		f.globs = append(f.globs, strings.Split(glob, "."))
	}
	switch format {
	case TOML:
		c.Text, err = f.recode(text, toml.Unmarshal, toml.Marshal)
	case YAML:
		c.Text, err = f.recode(text, yaml.Unmarshal, yaml.Marshal)
	case XML:
		c.Text, err = f.recodeXML(text)
	case Words:
		settings := Parse(format, string(text))
		for _, setting := range settings.Public(globs) {
			c.Text = fmt.Appendf(c.Text, "%q %s\n", setting.Key, setting.Value)
		}
		f.leftOut = settings.LeftOut(globs)
	default:
		settings := Parse(format, string(text))
		c.Text, f.leftOut = []byte(settings.Public(globs).Text()), settings.LeftOut(globs)
	}
	if err != nil {
		return Copy{}, fmt.Errorf("it is not valid %s", strings.ToUpper(string(format)))
	}
	c.LeftOut = slices.Compact(slices.Sorted(slices.Values(f.leftOut)))
	c.IsWhole = len(c.LeftOut) == 0 && !secretLike().Match(text)
	return c, nil
}

// LeftOut returns the keys that Public drops or changes, fit to be shown.
func (s Settings) LeftOut(globs []string) (keys []string) {
	for _, setting := range s {
		if public := (Settings{setting}).Public(globs); len(public) == 0 {
			keys = append(keys, shownKey(setting.Key))
		} else if public[0] != setting {
			keys = append(keys, "the login in "+shownKey(setting.Key))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// shownKey leaves out the address that a key may start with, and a token that stands on a line of its own.
func shownKey(key string) string {
	key = withoutCredentials(key)
	key = key[strings.LastIndexAny(key, "/:")+1:]
	if len(key) > 40 || strings.ContainsAny(key, " \t") || (holdsToken(key) && strings.ContainsAny(key, digits)) {
		return "another key"
	}
	return key
}

type filter struct {
	texts   []string
	globs   [][]string // by level
	leftOut []string
}

// enters reports whether a key is listed, or else whether one below it may be. It notes any other as left out.
func (f *filter) enters(keys []string) (isListed, isAbove bool) {
	for _, glob := range f.globs {
		n := min(len(glob), len(keys))
		if len(keys) > n && strings.HasSuffix(glob[n-1], "=") {
			continue
		}
		if slices.EqualFunc(glob[:n], keys[:n], func(glob, key string) bool {
			glob = strings.TrimSuffix(glob, "=")
			return glob == "*" || matchesKey(glob, key) // a key may hold slashes
		}) {
			isListed, isAbove = isListed || n == len(glob), true
		}
	}
	if last := keys[len(keys)-1]; !isAbove || excludes(f.texts, last) {
		f.leftOut = append(f.leftOut, shownKey(last))
		return false, false
	}
	return isListed, isAbove
}

// text returns a value without its credentials, and whether it may be copied at all.
func (f *filter) text(keys []string, value string) (string, bool) {
	if len(keys) == 0 {
		return "", false
	}
	key := shownKey(keys[len(keys)-1])
	if isListed, _ := f.enters(keys); !isListed {
		f.leftOut = append(f.leftOut, key)
		return "", false
	}
	public := withoutCredentials(value)
	if public != value {
		f.leftOut = append(f.leftOut, "the login in "+key)
	}
	return public, true
}

func (f *filter) recode(text []byte, decode func([]byte, any) error, encode func(any) ([]byte, error)) ([]byte, error) {
	var top map[string]any
	if err := decode(text, &top); err != nil {
		return nil, err
	}
	kept, _ := f.value(nil, top)
	return encode(kept)
}

// value filters what a decoder returned. A list adds no level.
func (f *filter) value(keys []string, value any) (kept any, ok bool) {
	switch value := value.(type) {
	case map[string]any:
		table := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			inner := append(slices.Clip(keys), key)
			if _, isAbove := f.enters(inner); !isAbove {
				continue
			}
			public := withoutCredentials(key)
			if public != key {
				f.leftOut = append(f.leftOut, "the login in "+shownKey(inner[0]))
			}
			if item, ok := f.value(inner, value[key]); ok {
				table[public] = item
			}
		}
		return table, len(table) > 0 || len(value) == 0
	case []map[string]any:
		return filterList(f, keys, value)
	case []any:
		return filterList(f, keys, value)
	case map[any]any: // YAML's, with keys that are not text
		f.leftOut = append(f.leftOut, shownKey(keys[len(keys)-1]))
		return nil, false
	case string:
		return f.text(keys, value)
	}
	_, ok = f.text(keys, "")
	return value, ok
}

func filterList[V any](f *filter, keys []string, items []V) (any, bool) {
	list := []any{}
	for _, item := range items {
		if kept, ok := f.value(keys, item); ok {
			list = append(list, kept)
		}
	}
	return list, len(list) > 0 || len(items) == 0
}

// element is a node of an XML file. Attributes are not copied.
type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

// recodeXML counts levels from inside the outermost element.
func (f *filter) recodeXML(text []byte) ([]byte, error) {
	var top element
	decoder := xml.NewDecoder(bytes.NewReader(bytes.ToValidUTF8(bytes.TrimSpace(text), []byte("?"))))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // the keys are ASCII
	if err := decoder.Decode(&top); err != nil {
		return nil, err
	}
	return xml.MarshalIndent(f.element(nil, top), "", "  ")
}

func (f *filter) element(keys []string, e element) element {
	kept := element{XMLName: xml.Name{Local: e.XMLName.Local}}
	if text := strings.TrimSpace(e.Text); text != "" {
		kept.Text, _ = f.text(keys, text)
	}
	for _, child := range e.Children {
		inner := append(slices.Clip(keys), child.XMLName.Local)
		if _, isAbove := f.enters(inner); isAbove {
			kept.Children = append(kept.Children, f.element(inner, child))
		}
	}
	return kept
}
