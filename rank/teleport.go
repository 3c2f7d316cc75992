package rank

import "github.com/surferrank/surfer/graph"

// TeleportTo returns an [Options.Teleport] vector that is uniform over the named
// nodes, or nil if there are none. An unknown name is a [graph.UnknownNodeError].
func TeleportTo(names *graph.Names, nodes ...string) ([]float64, error) {
	if len(nodes) == 0 {
		return nil, nil
	}
	teleport := make([]float64, names.Len())
	for _, name := range nodes {
		v, err := names.Resolve(name)
		if err != nil {
			return nil, err
		}
		teleport[v] = 1
	}
	return teleport, nil
}

// LookupDangling returns the policy named "teleport", "uniform" or "self".
func LookupDangling(name string) (policy Dangling, ok bool) {
	policy, ok = map[string]Dangling{"teleport": DanglingTeleport, "uniform": DanglingUniform, "self": DanglingSelf}[name]
	return policy, ok
}
