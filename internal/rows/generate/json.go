package generate

import (
	"math/big"
	"regexp"
	"strings"

	"chgate/internal/sql/chtype"
)

var extractorName = regexp.MustCompile(`^(json|simplejson|visitparam)(extract|has$|length$|type$)(.*?)(caseinsensitive)?$`)

// extractedTypes gives the type that each JSONExtract function reads. Raw reads any.
var extractedTypes = map[string]string{
	"string": "String", "int": "Int64", "uint": "UInt64", "float": "Float64", "bool": "Bool",
}

var jsonPathStep = regexp.MustCompile(`\.([^.\["']+)|\."([^"]*)"|\[["']([^"']*)["']\]|\[(\d+|\*)[^\]]*\]`)

// extract follows a JSON function from the field that is its first argument to the path that it reads.
func (s *shape) extract(e *expr) *expr {
	f, keys := e.arg(0).field, e.args[1:]
	switch e.op {
	case "isvalidjson", "jsonallpaths":
		s.needObject(f)
		return e
	case "json_value", "json_query", "json_exists":
		if f = s.follow(f, jsonPath(e.arg(1))); e.op == "json_exists" {
			return presence(f, e)
		}
		return e.standFor(f)
	}
	m := extractorName.FindStringSubmatch(e.op)
	if m == nil {
		return e
	}
	verb, suffix := m[2], m[3]
	typeName := extractedTypes[suffix]
	if last := e.arg(-1).constant; verb == "extract" && (suffix == "" || suffix == "keysandvalues") && last != nil {
		typeName, keys = last.text, keys[:len(keys)-1]
	}
	if f = s.follow(f, keys); f == nil {
		return e
	}
	switch {
	case verb == "has":
		return presence(f, e)
	case verb == "type":
	case verb == "length":
		return call("length", new(expr).standFor(f)).using(e)
	case suffix == "keysandvalues":
		s.needObject(f)
		if f.takesAnyJSON() && len(f.members) == 0 {
			s.declare(s.addMember(f, "chgate_value"), chtype.Parse(typeName))
		}
	case strings.HasPrefix(suffix, "keys"):
		s.needObject(f)
	case suffix == "arrayraw":
		s.itemOf(f)
		e.standFor(f)
	case typeName != "":
		s.declare(f, chtype.Parse(typeName))
		e.standFor(f)
	default:
		e.standFor(f)
	}
	return e
}

func presence(f *field, e *expr) *expr {
	path := new(expr).using(e).standFor(f)
	return call("jsonhas", path).using(path)
}

func (s *shape) needObject(f *field) {
	f.object = f.object || f.takesAnyJSON() && s.mayChange(f)
}

// follow walks down keys and indexes. It gives nil where one is not a constant.
func (s *shape) follow(f *field, keys []*expr) *field {
	for _, key := range keys {
		switch c := key.constant; {
		case f == nil:
		case c == nil:
			s.needObject(f)
			return nil
		case c.number != nil:
			f = s.at(f, c.number)
		default:
			f = s.memberOf(f, c.text)
		}
	}
	return f
}

// jsonPath splits '$.a[0].b' into the keys that JSONExtract would take.
func jsonPath(e *expr) []*expr {
	if e.constant == nil {
		return []*expr{e}
	}
	var keys []*expr
	for _, m := range jsonPathStep.FindAllStringSubmatch(e.constant.text, -1) {
		key := constant{text: m[1] + m[2] + m[3]}
		if m[4] != "" {
			key.number = big.NewRat(1, 1)
			if index := parseNumber(m[4]); index != nil {
				key.number.Add(key.number, index)
			}
		}
		keys = append(keys, literal(key))
	}
	return keys
}
