// Package scope finds what a change can reach, so that the cost of a check follows the
// change and not the schema. Where it cannot tell, it takes everything.
//
// Narrow works on the statements' text, before any server has seen them. Pipelines then splits the objects that are
// left into sets with no bearing on each other, which can take their steps side by side.
package scope

// Groups joins keys into connected groups. The zero value is ready for use, and Of may be called concurrently.
type Groups[K comparable] struct {
	parent map[K]K
	// below counts the keys under each root, so that the smaller group goes under the larger.
	below map[K]int
}

// Join puts two keys in one group.
func (g *Groups[K]) Join(a, b K) {
	if g.parent == nil {
		g.parent, g.below = map[K]K{}, map[K]int{}
	}
	if a, b = g.Of(a), g.Of(b); a == b {
		return
	}
	if g.below[a] < g.below[b] {
		a, b = b, a
	}
	g.parent[b], g.below[a] = a, g.below[a]+g.below[b]+1
}

// Of is the key that stands for a key's group.
func (g *Groups[K]) Of(key K) K {
	for parent, ok := g.parent[key]; ok; parent, ok = g.parent[key] {
		key = parent
	}
	return key
}
