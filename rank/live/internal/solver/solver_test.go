package solver

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank/live/internal/store"
)

var testOptions = Options{Damping: 0.85, Tolerance: 1e-6}

// computeResidualError returns the L1 distance from the solver's residual to the exact
// one, in 256-bit arithmetic.
func computeResidualError(s *Solver) float64 {
	toBig := func(x float64) *big.Float { return big.NewFloat(x).SetPrec(256) }
	exact := make([]*big.Float, s.View.IDCount)
	for u := range exact {
		exact[u] = toBig(-s.r[u])
	}
	for u := range s.View.Select(store.State.IsPage) {
		exact[u].Add(exact[u], toBig(s.View.TeleportWeight(u))).Sub(exact[u], toBig(s.Visits(u)))
		row, weights := s.View.Chunk(u).Links(u)
		getWeight := func(i int) *big.Float {
			if len(weights) == 0 {
				return toBig(1)
			}
			return toBig(weights[i])
		}
		total := toBig(0)
		for i := range row {
			total.Add(total, getWeight(i))
		}
		for i, target := range row {
			term := getWeight(i)
			term.Mul(term, toBig(s.opt.Damping)).Mul(term, toBig(s.Visits(u))).Quo(term, total)
			exact[target].Add(exact[target], term)
		}
	}
	total := toBig(0)
	for _, r := range exact {
		total.Add(total, r.Abs(r))
	}
	distance, _ := total.Float64()
	return distance
}

func TestDriftBoundsRoundingError(t *testing.T) {
	for _, pageCount := range []int{3, 50, regionSize + 5000} {
		if pageCount > regionSize && testing.Short() {
			continue
		}
		var graph store.Store
		s, random := New(testOptions), rand.New(rand.NewPCG(1, 1))
		drawPage := func() store.ID { return graph.Intern(fmt.Sprint(random.IntN(pageCount + 7))) }
		for round := range min(200, 3+100_000/pageCount) {
			editCount := 1 + pageCount/200
			if round == 0 {
				editCount = 2 * pageCount
			}
			for i := range editCount {
				var weights []float64
				if i%3 == 0 {
					weights = []float64{random.Float64(), 0.1, 1e-3}
				}
				graph.SetLinks(drawPage(), []store.ID{drawPage(), drawPage(), graph.Intern("hub")}, weights, 1)
			}
			graph.Remove(drawPage())
			if round%50 == 40 {
				seeds := []store.Seed{{Page: drawPage(), Weight: 0.1}, {Page: drawPage(), Weight: 1e6}}
				graph.Pin(seeds[0].Page)
				graph.Pin(seeds[1].Page)
				graph.SetSeeds(seeds)
			}
			testutil.Must(s.Update(t.Context(), graph.Freeze()))
			if actual := computeResidualError(s); actual > s.drift {
				t.Fatalf("%d pages, round %d: the residual error is %g, but drift is %g", pageCount, round, actual, s.drift)
			}
		}
	}
}

func TestAssemblyPushMatchesPortable(t *testing.T) {
	if !hasAssembly {
		t.Skip("this build has no assembly kernel")
	}
	const pageCount = 2 * store.ChunkSize
	var graph store.Store
	random := rand.New(rand.NewPCG(2, 2))
	for u := range pageCount {
		graph.Pin(graph.Intern(fmt.Sprint(u)))
	}
	var pages []store.ID
	for u := range store.ID(store.ChunkSize) {
		row := []store.ID{u, random.Uint32N(pageCount), random.Uint32N(pageCount), random.Uint32N(pageCount)}
		graph.SetLinks(store.ChunkSize+u, row[random.IntN(5):], nil, 1)
		pages = append(pages, store.ChunkSize+u)
	}
	var pushers [2]pusher
	for i := range pushers {
		s, random := New(testOptions), rand.New(rand.NewPCG(3, 3))
		s.reset(graph.Freeze())
		for _, u := range pages {
			s.r[u], s.getWritableVisits(1)[u%store.ChunkSize] = random.NormFloat64(), random.Float64()
		}
		pushers[i].setRange(s, store.ChunkSize, pageCount, 0.1)
	}
	assembly, portable := &pushers[0], &pushers[1]
	assembly.pushAll(pages)
	for _, u := range pages {
		portable.push(u)
	}
	testutil.AssertClose(t, "residuals", assembly.r, portable.r, 1e-10)
	testutil.AssertClose(t, "visits", assembly.Chunks[1].Visits[:], portable.Chunks[1].Visits[:], 1e-10)
	testutil.AssertClose(t, "mass and drift", []float64{assembly.massDelta, assembly.driftDelta}, []float64{portable.massDelta, portable.driftDelta}, 1e-10)
	isEqual := func(a, b residualUpdate) bool { return a.page == b.page && math.Abs(a.amount-b.amount) < 1e-14 }
	if !slices.EqualFunc(assembly.remoteUpdates, portable.remoteUpdates, isEqual) || !slices.EqualFunc(assembly.flags, portable.flags, func(a, b uint8) bool {
		return a&(modifiedFlag|activeFlag) == b
	}) {
		t.Error("the remote updates or flags differ")
	}
}

func TestSmallEditsModifyFewChunks(t *testing.T) {
	graph := new(store.Store)
	page := func(host, i int) store.ID { return graph.Intern(fmt.Sprintf("http://%d/%d", host, i%10)) }
	for i := range 10 { // the hosts are discovered interleaved
		for host := range 4000 {
			graph.SetLinks(page(host, i), []store.ID{page(host, 0), page(host, i+1)}, nil, 1)
		}
	}
	graph = store.Compact(graph.Freeze(), 0).Store
	s := New(testOptions)
	before := testutil.Must(s.Update(t.Context(), graph.Freeze()))
	graph.SetLinks(page(7, 3), []store.ID{graph.Intern("new")}, nil, 1)
	graph.Merge(page(900, 1), page(900, 2), 1)
	graph.Remove(page(2000, 0))
	after := testutil.Must(s.Update(t.Context(), graph.Freeze()))
	copiedCount := 0
	for c, chunk := range before.Chunks {
		if chunk.Visits != after.Chunks[c].Visits {
			copiedCount++
		}
	}
	if copiedCount > 8 {
		t.Errorf("three edits changed the scores of %d of %d chunks", copiedCount, len(before.Chunks))
	}
}
