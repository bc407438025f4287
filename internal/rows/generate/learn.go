package generate

import (
	"cmp"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"

	"chgate/internal/sql/chtype"
)

func set(names string) map[string]bool {
	all := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		all[name] = true
	}
	return all
}

// transparent functions return an ordinary first argument as it is, or so nearly that a filter or a parser cannot tell.
var transparent = set(`tostring tojsonstring assumenotnull tonullable tolowcardinality ifnull coalesce nullif materialize
	lower lowerutf8 upper upperutf8 trim trimboth trimleft trimright tovalidutf8 totimezone
	any anylast min max argmin argmax arraysort arraydistinct arrayreverse`)

// timeFunctions take a time, so a number given to one counts seconds.
var timeFunctions = regexp.MustCompile(
	`^(tostartof|toyyyymm|formatdatetime|fromunixtimestamp$|from_unixtime$|tounixtimestamp$)`)

var epochTicks = map[string]int64{
	"fromunixtimestamp64second": 1, "fromunixtimestamp64milli": 1e3,
	"fromunixtimestamp64micro": 1e6, "fromunixtimestamp64nano": 1e9,
}

var conversionName = regexp.MustCompile(
	`^to(U?Int\d+|B?Float\d+|Decimal\d+|Date|Date32|DateTime|DateTime32|DateTime64|` +
		`Time|Time64|UUID|IPv4|IPv6|Bool|FixedString)(OrNull|OrZero|OrDefault)?$`)

// conversionType is the type that a call converts its first argument to, or nil.
func conversionType(e *expr) *chtype.Type {
	parameter := ""
	if c := e.arg(1).constant; c != nil {
		parameter = c.text
	}
	switch {
	case e.op == "cast" || e.op == "_cast" || strings.HasPrefix(e.op, "accuratecast"):
		return chtype.Parse(parameter)
	case strings.HasPrefix(e.op, "parsedatetime64"):
		return chtype.Parse("DateTime64(" + digitsOnly(parameter) + ")")
	case strings.HasPrefix(e.op, "parsedatetime"), e.op == "str_to_date":
		return chtype.Parse("DateTime")
	case strings.HasPrefix(e.op, "ipv4stringtonum"), e.op == "isipv4string", e.op == "inet_aton":
		return chtype.Parse("IPv4")
	case strings.HasPrefix(e.op, "ipv6stringtonum"), e.op == "isipv6string", e.op == "inet6_aton":
		return chtype.Parse("IPv6")
	case e.op == "uuidstringtonum":
		return chtype.Parse("UUID")
	case e.op == "date":
		return chtype.Parse("Date")
	case strings.HasPrefix(e.op, "to") && len(e.names) == 1:
		if m := conversionName.FindStringSubmatch(e.names[0]); m != nil {
			return chtype.Parse(m[1] + "(" + digitsOnly(parameter) + ")")
		}
	}
	return nil
}

func digitsOnly(s string) string {
	if strings.Trim(s, "0123456789") != "" {
		return ""
	}
	return s
}

// standFor makes e the value of a field. It leaves e alone for nil.
func (e *expr) standFor(f *field) *expr {
	if f != nil {
		e.field, e.factor, e.uses = f, nil, []*field{f}
	}
	return e
}

// learn notes what a resolved call says about the message, and returns what the call stands for.
func (s *shape) learn(e *expr) *expr {
	for _, arg := range e.args {
		for _, f := range arg.uses {
			if !slices.Contains(e.uses, f) {
				e.uses = append(e.uses, f)
			}
		}
	}
	if len(e.uses) == 0 {
		return e
	}
	first, second := e.arg(0), e.arg(1)
	standForFirst := func() { e.field, e.factor = first.field, first.factor }
	switch t := conversionType(e); {
	case t != nil:
		s.expect(first, t)
		takesPattern := strings.HasPrefix(e.op, "parsedatetime") && !strings.Contains(e.op, "besteffort")
		if f := first.field; takesPattern && f != nil && s.mayChange(f) && second.constant != nil {
			f.layout = goLayout(second.constant.text)
		}
		if !strings.HasPrefix(e.op, "is") {
			standForFirst()
		}
	case transparent[e.op]:
		standForFirst()
	case epochTicks[e.op] > 0:
		s.expectEpoch(first, epochTicks[e.op])
		standForFirst()
	case timeFunctions.MatchString(e.op):
		s.expect(first, chtype.Parse("DateTime"))
		if e.op != "formatdatetime" && !strings.HasPrefix(e.op, "toyyyymm") {
			standForFirst()
		}
	case e.op == "divide" || e.op == "intdiv" || e.op == "multiply":
		if c := second.constant; first.field != nil && c != nil && c.number != nil && c.number.Sign() > 0 {
			e.field, e.factor = first.field, new(big.Rat).Quo(first.scale(), c.number)
			if e.op == "multiply" {
				e.factor.Mul(first.scale(), c.number)
			}
		}
	case e.op == "arrayjoin":
		return s.item(first)
	case e.op == "nested":
		record := call(opRecord).using(e)
		for i, name := range first.args {
			record.names = append(record.names, cmp.Or(name.constant, zero).text)
			record.args = append(record.args, s.item(e.arg(i+1)))
		}
		return call(opArrayOf, record).using(e)
	case e.op == "getsubcolumn" && second.constant != nil:
		return s.subcolumn(first, subcolumnPath(second.constant.text))
	case e.op == "arrayelement" || e.op == "tupleelement":
		return s.element(e)
	case e.op == "mapcontains" || e.op == "mapcontainskey":
		return call("jsonhas", s.element(e)).using(e)
	case first.field != nil:
		return s.extract(e)
	}
	return e
}

func (e *expr) using(other *expr) *expr {
	e.uses = other.uses
	return e
}

func (e *expr) scale() *big.Rat {
	if e.factor == nil {
		return big.NewRat(1, 1)
	}
	return e.factor
}

// expect notes that the value of e is converted to t.
func (s *shape) expect(e *expr, t *chtype.Type) {
	f := e.field
	switch t = writtenType(t); {
	case e.op == opArrayOf && t.Is(chtype.Array) && len(t.Elements) == 1:
		s.expect(e.arg(0), t.Elements[0].Type)
	case f == nil && (e.op == "if" || e.op == "multiif"):
		for i, branch := range e.args {
			if i%2 == 1 || i == len(e.args)-1 {
				s.expect(branch, t)
			}
		}
	case f == nil:
	case t.IsDated() && f.valueType().IsNumber():
		s.expectEpoch(e, 1)
	case t.Is(chtype.Array) && len(t.Elements) == 1 && f.item != nil:
		s.expect(new(expr).standFor(f.item), t.Elements[0].Type)
	case t.IsContainer() && !t.Is(chtype.Variant):
		s.declare(f, t)
	default:
		s.parseAs(f, t)
	}
}

// expectEpoch notes that e is a time, counted in so many ticks a second.
func (s *shape) expectEpoch(e *expr, ticks int64) {
	f := e.field
	if f == nil || f.ticks > 0 || !s.mayChange(f) {
		return
	}
	s.parseAs(f, chtype.Parse("Int64"))
	if t := f.valueType(); t.IsNumber() && (!t.Is(chtype.Int) || t.Size > 16) {
		f.ticks = max(1, floor(new(big.Rat).Quo(big.NewRat(ticks, 1), e.scale())).Int64())
	}
}

// item stands for the items of an array.
func (s *shape) item(array *expr) *expr {
	switch {
	case array.op == opArrayOf:
		return array.arg(0)
	case array.field != nil:
		return new(expr).standFor(s.itemOf(array.field))
	}
	return new(expr).using(array)
}

// element stands for container[key].
func (s *shape) element(e *expr) *expr {
	container, key := e.arg(0), e.arg(1).constant
	f := container.field
	switch {
	case key == nil:
		return e
	case container.op == opArrayOf && key.number != nil:
		return container.arg(0)
	case container.op == opRecord:
		return s.subcolumn(container, []string{key.text})
	case f == nil:
		return e
	case key.number == nil || f.mapKey != nil || f.positional:
		return s.subcolumn(container, []string{key.text})
	}
	return e.standFor(s.at(f, key.number))
}

// maxItems bounds an array that a view indexes into.
const maxItems = 16

// at is the part of f at a position, counted from 1.
func (s *shape) at(f *field, position *big.Rat) *field {
	i := int(min(floor(position).Int64(), maxItems+1))
	if len(f.members) > 0 && f.item == nil {
		if i < 1 || i > len(f.members) {
			return nil
		}
		return f.members[i-1]
	}
	if i > 2 && i <= maxItems && s.mayChange(f) {
		f.length = max(f.length, i)
	}
	return s.itemOf(f)
}

// subcolumn stands for e.a.b.
func (s *shape) subcolumn(e *expr, path []string) *expr {
	if len(path) == 0 {
		return e
	}
	f := e.field
	switch name := path[0]; {
	case e.op == opArrayOf, f != nil && f.typ.Is(chtype.Array) && !strings.HasPrefix(name, ":"):
		items := s.subcolumn(s.item(e), path)
		return call(opArrayOf, items).using(items)
	case e.op == opRecord && slices.Contains(e.names, name):
		e = e.args[slices.Index(e.names, name)]
	case f == nil:
		return new(expr).using(e)
	case strings.HasPrefix(name, ":"):
		s.declare(f, chtype.Parse(name[1:]))
	case f.typ.Is(chtype.Tuple) && !f.positional && parseNumber(name) != nil:
		e = new(expr).using(e).standFor(s.at(f, parseNumber(name)))
	default:
		e = new(expr).using(e).standFor(s.memberOf(f, name))
	}
	return s.subcolumn(e, path[1:])
}

var (
	mysqlLayout = strings.NewReplacer(
		"%Y", "2006", "%y", "06", "%m", "01", "%c", "01", "%d", "02", "%e", "_2", "%b", "Jan", "%a", "Mon",
		"%H", "15", "%k", "15", "%h", "03", "%I", "03", "%p", "PM", "%i", "04", "%s", "05", "%S", "05",
		"%f", "000000", "%z", "-0700", "%F", time.DateOnly, "%T", time.TimeOnly, "%R", "15:04", "%D", "01/02/06")
	jodaLayout = strings.NewReplacer(
		"yyyy", "2006", "YYYY", "2006", "yy", "06", "MMM", "Jan", "MM", "01", "dd", "02", "HH", "15", "hh", "03",
		"mm", "04", "ss", "05", "S", "0", "'Z'", "Z", "ZZ", "-07:00", "Z", "-0700", "'", "")
)

// goLayout translates the pattern of parseDateTime or parseDateTimeInJodaSyntax.
func goLayout(pattern string) string {
	if strings.Contains(pattern, "%") {
		return mysqlLayout.Replace(pattern)
	}
	return jodaLayout.Replace(pattern)
}
