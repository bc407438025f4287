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
	for _, field := range p.Mapping("vars", node) {
		name := field.Key.Value
		isPlaceholder := name != "" && Placeholder.FindString(name) == name
		if !isPlaceholder && !variableName.MatchString(name) {
			p.OK(field.Key, fmt.Errorf("%.60q cannot name a variable; write the name alone, as in GROUP: ingest", name))
		}
		p.file.Vars[name] = Value{Text: p.Scalar("the value of "+name, field.Value), Line: field.Key.Line}
	}
}

// SettingName matches the name of a server setting.
var SettingName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (p *parser) settings(node *yaml.Node) {
	for _, field := range p.Mapping("settings", node) {
		name := field.Key.Value
		if !SettingName.MatchString(name) {
			p.Fail(field.Key, "%.60q cannot name a setting; write the name alone, as in mutations_sync: 2", name)
			continue
		}
		p.file.Settings = append(p.file.Settings, Setting{name, Value{Text: p.Scalar("the value of "+name, field.Value), Line: field.Key.Line}})
	}
}
