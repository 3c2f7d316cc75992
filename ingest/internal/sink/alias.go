package sink

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/internal/algo/intern"
	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/internal/text/urlhost"
)

// A Link is a hyperlink of a crawl, before aliases are resolved.
type Link struct {
	Source, Target []byte // valid only during the call
	Anchor         []byte // the link text, if known; likewise
	Nofollow       bool   // the link is then not an edge
	Status         int    // the HTTP status code of Target; 0 if unknown
}

// AliasKind says why one URL stands for another.
type AliasKind uint8

// The kinds of alias, by decreasing precedence.
const (
	Redirect AliasKind = iota
	Canonical
)

// An Alias says that the URL Name stands for the URL Target.
type Alias struct {
	Name, Target string
	Kind         AliasKind
}

// AddLink adds a hyperlink, which is an edge unless it is nofollow.
func (b *Batch) AddLink(link Link, weight float64) error {
	link.Nofollow = link.Nofollow && !b.sink.KeepNofollow
	switch {
	case link.Nofollow:
		b.Omit([]byte("nofollow"))
	case b.isAliasPage:
		b.Omit([]byte(aliasReason))
	default:
		if err := b.AddEdge(link.Source, b.sink.resolveURL(link.Target), weight); err != nil {
			return err
		}
	}
	if b.sink.OnLink != nil {
		b.sink.OnLink(link)
	}
	return nil
}

const aliasReason = "from an alias"

// SetAliases is for a format that normalizes its URLs, and knows all aliases before [Sink.Start]. They
// are then resolved as links are added, with no intermediate graph. [Batch.AddPage] must precede the
// links of each page.
func (s *Sink) SetAliases(aliases []Alias) {
	s.aliasTargets = map[string][]byte{}
	for name, target := range s.resolveAliases(aliases) {
		if name != target {
			s.aliasTargets[name] = []byte(target)
		}
	}
}

func (s *Sink) resolveURL(url []byte) []byte {
	if target, isAlias := s.aliasTargets[string(url)]; isAlias {
		return target
	}
	return url
}

// AddListedNode adds a node of a node file. After [Sink.SetAliases], a URL is normalized
// and resolved as the target of a link is.
func (b *Batch) AddListedNode(name []byte) error {
	if b.sink.aliasTargets != nil {
		if url := new(urlhost.Resolver).Resolve(nil, name); len(url) > 0 {
			name = b.sink.resolveURL(url)
		}
	}
	return b.AddNode(name)
}

// AddPage reports a captured URL and its HTTP status code. With isNode, it is a node even if it has no edge.
func (b *Batch) AddPage(url []byte, status int, isNode bool) error {
	if b.sink.OnPage != nil {
		b.sink.OnPage(url, status)
	}
	_, b.isAliasPage = b.sink.aliasTargets[string(url)]
	if !isNode {
		return nil
	}
	return b.AddNode(b.sink.resolveURL(url))
}

// AddAlias records that name stands for target, whose HTTP status code is 0 if unknown.
// The format must have declared Aliases.
func (b *Batch) AddAlias(name, target []byte, kind AliasKind, targetStatus int) error {
	if len(name) == 0 || len(target) == 0 {
		return errors.New("the redirect or canonical link has no source or no target")
	}
	if b.sink.OnPage != nil && targetStatus != 0 {
		b.sink.OnPage(target, targetStatus)
	}
	if string(name) != string(target) {
		b.aliases = append(b.aliases, Alias{string(name), string(target), kind})
	}
	return nil
}

// resolveAliases returns the end of each followed alias's chain. The result does
// not depend on the order of the aliases: of several targets, a redirect and then
// the smallest name is chosen.
func (s *Sink) resolveAliases(aliases []Alias) map[string]string {
	slices.SortFunc(aliases, func(a, b Alias) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind), strings.Compare(a.Target, b.Target))
	})
	next := map[string]Alias{}
	var followed, ignored [Canonical + 1]int64
	for _, alias := range slices.Compact(aliases) {
		if s.OnAlias != nil {
			s.OnAlias(alias)
		}
		if alias.Kind == Redirect && s.IgnoreRedirects || alias.Kind == Canonical && s.IgnoreCanonicals {
			ignored[alias.Kind]++
		} else if next[alias.Name].Target == "" {
			next[alias.Name] = alias
			followed[alias.Kind]++
		}
	}
	noteCounts := func(verb string, counts [Canonical + 1]int64) {
		if counts[Redirect]+counts[Canonical] > 0 {
			s.Notef("%s %s and %s", verb, humanize.FormatCount(counts[Redirect], "redirect"), humanize.FormatCount(counts[Canonical], "canonical URL"))
		}
	}
	noteCounts("followed", followed)
	if s.OnAlias != nil { // the caller may follow them
		noteCounts("found", ignored)
	} else {
		noteCounts("ignored", ignored)
	}
	return ResolveChains(next)
}

// ResolveChains maps each alias to the end of its chain, given the aliases by name. A cycle
// resolves to its smallest name that does not redirect, since only such a URL has links, or
// else to its smallest name.
func ResolveChains(next map[string]Alias) map[string]string {
	resolved := make(map[string]string, len(next))
	for name := range next {
		var chain []string
		end, visited := resolved[name]
		for !visited && next[name].Target != "" {
			resolved[name], chain = "", append(chain, name) // "" marks the current chain
			name = next[name].Target
			end, visited = resolved[name]
		}
		if !visited {
			end = name
		} else if end == "" {
			end = slices.MinFunc(chain[slices.Index(chain, name):], func(a, b string) int {
				return cmp.Or(cmp.Compare(next[b].Kind, next[a].Kind), strings.Compare(a, b))
			})
		}
		for _, member := range chain {
			resolved[member] = end
		}
	}
	return resolved
}

// applyAliases consumes the graph of raw URLs and returns the final graph: links
// to an alias go to its target, its own links are dropped, and then names are
// aggregated and the build options apply.
func (s *Sink) applyAliases(ctx context.Context, raw *graph.CSR, targets map[string]string) (*graph.CSR, error) {
	renamer, options := s.newRenamer(), s.getBuildOptions()
	if len(targets) == 0 && renamer == nil && !ModifiesEdges(options) {
		return raw, nil
	}
	defer raw.Close() //nolint:errcheck // Its file, if any, is private and temporary.
	table := intern.New(0)
	inserter, indices := table.NewInserter(), make([]graph.Node, raw.Nodes())
	isAlias, isOpaque := make([]bool, raw.Nodes()), make([]bool, raw.Nodes())
	var pending []intern.Name
	for v := range graph.Node(raw.Nodes()) {
		name, sortKey := raw.Names().Append(nil, v), uint64(v)
		if target, ok := targets[string(name)]; ok && target != string(name) {
			name, sortKey, isAlias[v] = []byte(target), sortKey|intern.LowPriorityBit, true
		}
		var err error
		if renamer != nil {
			name, err = renamer.rename("node", name)
		}
		if err == nil {
			pending = append(pending, intern.Name{Text: name, SortKey: sortKey, OutputIndex: v})
		} else if errors.Is(err, errOpaqueURL) {
			isOpaque[v], err = true, nil
		}
		if err == nil && (len(pending) == maxPendingNames || int(v) == raw.Nodes()-1) {
			err, pending = inserter.InsertNames(pending, indices), pending[:0]
		}
		if err != nil {
			return nil, err
		}
	}
	names, nodes := extractNames(table, s.Threads)
	var sources, destinations []graph.Node
	var weights []float64
	s.builder = graph.NewBuilder(options)
	for v, row := range raw.InRows() {
		for i, u := range row.Nodes {
			switch {
			case isAlias[u]:
				s.omitted[aliasReason]++
			case isOpaque[u] || isOpaque[v]:
				s.omitted[opaqueURLReason]++
			default:
				sources, destinations = append(sources, nodes[indices[u]]), append(destinations, nodes[indices[v]])
				if raw.Weighted() {
					weights = append(weights, row.Weight(i)*raw.WeightUnit(u))
				}
			}
		}
		if len(sources) >= maxBatchSize || int(v) == raw.Nodes()-1 {
			s.builder.AddBatch(uint64(v), sources, destinations, weights)
			sources, destinations, weights = sources[:0], destinations[:0], weights[:0]
			if err := ctx.Err(); err != nil {
				return nil, err
			}
		}
	}
	return s.builder.Build(ctx, names)
}

func (s *Sink) noteOmitted() {
	const maxReasons = 20
	reasons := slices.SortedFunc(maps.Keys(s.omitted), func(a, b string) int {
		return cmp.Or(cmp.Compare(s.omitted[b], s.omitted[a]), cmp.Compare(a, b))
	})
	total := int64(0)
	for i, reason := range reasons {
		total += s.omitted[reason]
		reasons[i] = strconv.FormatInt(s.omitted[reason], 10) + " " + strings.Trim(diag.Quote(reason), `"`)
	}
	if total > 0 {
		s.Notef("omitted %s: %s", humanize.FormatCount(total, "link"), strings.Join(reasons[:min(len(reasons), maxReasons)], ", "))
	}
	if s.Group != "" && !s.DropLoops {
		s.Notef("links within a %s are self-loops", s.Group)
	}
}

// OmittedCount returns the number of rows passed to [Batch.Omit] or [Batch.AddAlias] before Build.
func (s *Sink) OmittedCount() (total int64) {
	for _, batch := range s.batches {
		if batch != nil {
			total += int64(len(batch.aliases))
			for _, count := range batch.omitted {
				total += *count
			}
		}
	}
	return total
}
