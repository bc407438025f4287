// Package config reads chgate.yml into a deployment and a policy.
// It checks every key and value, and touches no file.
package config

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"chgate/internal/project/migration"
)

// DefaultName is the configuration file that is read when none is named.
const DefaultName = "chgate.yml"

// Layout says whether files declare a schema or migrate it.
type Layout string

// The layouts.
const (
	Auto        Layout = "auto"
	Declarative Layout = "declarative"
	Migrations  Layout = "migrations"
)

// OwnRunner is the runner: of a project whose own program runs its migrations.
const OwnRunner = "own"

// Value is a setting with its line. The line is 0 for one that no file gave.
type Value struct {
	Text string
	Line int
}

// Samples are the files of real messages for one topic or table.
type Samples struct {
	For   string
	Paths []Value
}

// Setting is a server setting that every statement runs with.
type Setting struct {
	Name string
	Value
}

// File is one side's chgate.yml, with the defaults filled in. Its paths are clean.
type File struct {
	Schema, Exclude []Value
	Layout          Layout
	Runner          string // a migration tool's name, OwnRunner, or "" to tell by the files
	Cloud           bool   // production is ClickHouse Cloud
	Baseline        Value
	Database        string
	Vars            map[string]Value
	ServerConfig    []Value
	FormatSchemas   []Value
	Samples         []Samples
	Queries         []Value
	Fixtures        []Value
	Production      Value
	Settings        []Setting
	Policy          Policy
}

// Default is the configuration of a side with an empty file. Rules has each rule's default level.
func Default(rules map[string]Level) *File {
	return &File{
		Layout:   Auto,
		Database: "default",
		Vars:     map[string]Value{},
		Policy:   Policy{ClickHouse: []string{"25.3", "26.3"}, FailOn: Error, Rules: maps.Clone(rules)},
	}
}

var keys = []string{
	"schema", "exclude", "layout", "runner", "cloud", "baseline", "database", "vars", "server-config", "format-schemas",
	"samples", "queries", "fixtures", "production", "settings",
	"writers", "heavy-mutation-bytes", "clickhouse", "fail-on", "rules", "allow",
}

// Parse reads a chgate.yml. The error is the first fault, as a *Fault. With it
// comes whatever else could be read, or nil if the text is not YAML.
func Parse(text string, rules map[string]Level) (*File, error) {
	root, err := Document(text)
	if err != nil {
		return nil, err
	}
	p := parser{file: Default(rules), rules: rules}
	for _, field := range p.Mapping("the file", root) {
		if !field.IsEmpty() || !slices.Contains(keys, field.Key.Value) {
			p.field(field.Key, field.Value)
		}
	}
	return p.file, p.Err
}

// parser fills a File from the nodes of a chgate.yml.
type parser struct {
	Reader
	file  *File
	rules map[string]Level
}

func (p *parser) required(what string, node *yaml.Node) string {
	text := strings.TrimSpace(p.Scalar(what, node))
	if text == "" {
		p.Fail(node, "%s is empty", what)
	}
	return text
}

func (p *parser) field(key, value *yaml.Node) {
	f := p.file
	switch name := key.Value; name {
	case "schema":
		f.Schema = p.paths(name, value)
	case "exclude":
		f.Exclude = p.paths(name, value)
	case "layout":
		if layout, err := oneOf(name, p.Scalar(name, value), Auto, Declarative, Migrations); p.OK(value, err) {
			f.Layout = layout
		}
	case "runner":
		if runner, err := oneOf(name, p.Scalar(name, value), append(migration.Names(), OwnRunner)...); p.OK(value, err) {
			f.Runner = runner
		}
	case "cloud":
		if cloud, err := oneOf(name, p.Scalar(name, value), "true", "false"); p.OK(value, err) {
			f.Cloud = cloud == "true"
		}
	case "baseline":
		f.Baseline = p.path(name, value)
	case "database":
		f.Database = p.required(name, value)
	case "vars":
		p.vars(value)
	case "server-config":
		f.ServerConfig = p.paths(name, value)
	case "format-schemas":
		f.FormatSchemas = p.paths(name, value)
	case "samples":
		for _, field := range p.Mapping(name, value) {
			f.Samples = append(f.Samples, Samples{For: field.Key.Value, Paths: p.paths("a sample", field.Value)})
		}
	case "queries":
		f.Queries = p.paths(name, value)
	case "fixtures":
		f.Fixtures = p.paths(name, value)
	case "production":
		f.Production = p.path(name, value)
	case "settings":
		p.settings(value)
	case "writers":
		if writers, err := oneOf(name, p.Scalar(name, value), "running", "paused"); p.OK(value, err) {
			f.Policy.WritersPaused = writers == "paused"
		}
	case "heavy-mutation-bytes":
		if size, err := parseSize(name, p.Scalar(name, value)); p.OK(value, err) {
			f.Policy.HeavyBytes = size
		}
	case "clickhouse":
		var list []string
		for _, item := range p.Items(value) {
			list = append(list, p.Scalar("a version", item))
		}
		if versions, err := ParseVersions(list); p.OK(value, err) {
			f.Policy.ClickHouse = versions
		}
	case "fail-on":
		if level, err := ParseFailOn(p.Scalar(name, value)); p.OK(value, err) {
			f.Policy.FailOn = level
		}
	case "rules":
		p.levels(value)
	case "allow":
		for _, item := range p.Items(value) {
			p.allow(item)
		}
	default:
		p.OK(key, Unknown("key", name, keys))
	}
}

func (p *parser) levels(node *yaml.Node) {
	for _, field := range p.Mapping("rules", node) {
		rule := field.Key.Value
		level, err := oneOf("the level of "+rule, p.Scalar(rule, field.Value), Error, Warning, Notice, Off)
		if p.OK(field.Key, CheckRule(rule, p.rules)) && p.OK(field.Value, err) {
			p.file.Policy.Rules[rule] = level
		}
	}
}

func (p *parser) allow(node *yaml.Node) {
	var entry Allow
	for _, field := range p.Mapping("an allow entry", node) {
		switch name := field.Key.Value; name {
		case "rule":
			entry.Rule = p.required(name, field.Value)
			p.OK(field.Value, CheckRule(entry.Rule, p.rules))
		case "object":
			entry.Object = p.required(name, field.Value)
		case "file":
			entry.File = p.path(name, field.Value).Text
		case "reason":
			entry.Reason = p.required(name, field.Value)
		default:
			p.OK(field.Key, Unknown("key", name, []string{"rule", "object", "file", "reason"}))
		}
	}
	switch {
	case entry.Rule == "":
		p.Fail(node, "an allow entry needs a rule")
	case entry.Object == "" && entry.File == "":
		p.Fail(node, "the allow entry for %s needs an object or a file", entry.Rule)
	case entry.Reason == "":
		p.Fail(node, "the allow entry for %s needs a reason", entry.Rule)
	default:
		p.file.Policy.Allow = append(p.file.Policy.Allow, entry)
	}
}

func (p *parser) paths(what string, node *yaml.Node) []Value {
	var paths []Value
	for _, item := range p.Items(node) {
		if value := p.path(what, item); value.Text != "" {
			paths = append(paths, value)
		}
	}
	return paths
}

func (p *parser) path(what string, node *yaml.Node) Value {
	text := p.required(what, node)
	if clean, err := CleanPath(text); text != "" && p.OK(node, err) {
		return Value{Text: clean, Line: node.Line}
	}
	return Value{}
}

// CleanPath checks a file, folder or glob that is relative to a side's root, and gives its plain form.
func CleanPath(text string) (string, error) {
	clean := path.Clean(strings.ReplaceAll(text, `\`, "/"))
	if path.IsAbs(clean) || clean == ".." || strings.HasPrefix(clean, "../") {
		return "", fmt.Errorf("the path %q leaves the repository; paths are relative to its root", text)
	}
	if !doublestar.ValidatePattern(clean) {
		return "", fmt.Errorf("%q is not a valid glob: a bracket or a brace is not closed", text)
	}
	return clean, nil
}
