package cluster

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// rebuildMark ends the path that a rebuild gave a table, in SQL text.
var rebuildMark = regexp.MustCompile(`_chgate_[0-9a-f]{8}'$`)

// FreshEngine is the engine for the table that takes the place of old in a rebuild, and is built under another name.
// It keeps the declared path if no deployed table holds it. Otherwise the path gets a mark that is made from both
// definitions, so that a later rebuild gets another, even if it is planned from files that do not show this one.
func (c *Catalog) FreshEngine(declared, old *ddl.Object) ddl.Engine {
	keeper, listed := declared.Engine.Keeper()
	if !listed || !isString(keeper.Path) || strings.Contains(keeper.Path, "{uuid}") {
		return declared.Engine
	}
	keeper = ddl.KeeperArgs{Path: ownPath(declared), Replica: withName(keeper.Replica, declared.Name)}
	stem := strings.TrimSuffix(rebuildMark.ReplaceAllString(keeper.Path, "'"), "'")
	mark := crc32.ChecksumIEEE([]byte(old.SQL() + declared.SQL()))
	for ; slices.ContainsFunc(c.sorted(), func(e *entry) bool { return ownPath(&e.Object) == keeper.Path }); mark++ {
		keeper.Path = fmt.Sprintf("%s_chgate_%08x'", stem, mark)
	}
	return declared.Engine.WithKeeper(keeper)
}

// ownPath is the path that an object's engine lists, as SQL text with the object's name filled in.
func ownPath(o *ddl.Object) string {
	keeper, _ := o.Engine.Keeper()
	if !isString(keeper.Path) {
		return keeper.Path
	}
	return withName(lex.Quote(strings.TrimRight(ddl.Literal(keeper.Path), "/")), o.Name)
}

// AsDeclared is a deployed table's engine, with the declared Keeper arguments in the place of those that
// FreshEngine made of them. A table that a plan rebuilt thus equals its declaration.
func AsDeclared(deployed, declared *ddl.Object) ddl.Engine {
	has, listed := deployed.Engine.Keeper()
	wants, _ := declared.Engine.Keeper()
	samePath := rebuildMark.ReplaceAllString(ownPath(deployed), "'") == rebuildMark.ReplaceAllString(ownPath(declared), "'")
	if !listed || !samePath || withName(has.Replica, deployed.Name) != withName(wants.Replica, declared.Name) {
		return deployed.Engine
	}
	return deployed.Engine.WithKeeper(wants)
}

// IsMarked reports whether an engine has a path that FreshEngine made.
func IsMarked(engine ddl.Engine) bool {
	keeper, _ := engine.Keeper()
	return rebuildMark.MatchString(keeper.Path)
}
