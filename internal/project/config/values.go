package config

import (
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

var variableName = regexp.MustCompile(`^[\pL_][\pL\d_]*(\.[\pL_][\pL\d_]*)*$`)

// Placeholder matches, at the start of a text, a variable in a tool's own spelling: ?NAME, ?(NAME), %NAME%,
// @NAME@, @NAME, :NAME, $NAME or <NAME>. Such a spelling may be a key under vars:.
var Placeholder = regexp.MustCompile(strings.ReplaceAll(`^(?:\?\(NAME\)|%NAME%|@NAME@|<NAME>|[?@:$]NAME)`, "NAME", `[\pL_][\pL\d_]*`))

func (p *parser) vars(node *yaml.Node) {
	for _, field := range p.mapping("vars", node) {
		name := field.key.Value
		if isPlaceholder := name != "" && Placeholder.FindString(name) == name; !isPlaceholder && !variableName.MatchString(name) {
			p.ok(field.key, fmt.Errorf("%.60q cannot name a variable; write the name alone, as in GROUP: ingest", name))
		}
		p.file.Vars[name] = Value{Text: p.scalar("the value of "+name, field.value), Line: field.key.Line}
	}
}

// SettingName matches the name of a server setting.
var SettingName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (p *parser) settings(node *yaml.Node) {
	for _, field := range p.mapping("settings", node) {
		name := field.key.Value
		if !SettingName.MatchString(name) {
			p.fail(field.key, "%.60q cannot name a setting; write the name alone, as in mutations_sync: 2", name)
			continue
		}
		p.file.Settings = append(p.file.Settings, Setting{name, Value{Text: p.scalar("the value of "+name, field.value), Line: field.key.Line}})
	}
}
