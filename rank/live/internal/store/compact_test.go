package store

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// describeStore returns everything that s holds, keyed by name so that ids do not matter.
func describeStore(s *Store) map[string]string {
	getNames := func(ids []ID) (names []string) {
		for _, u := range ids {
			names = append(names, string(s.Name(u)))
		}
		return names
	}
	description := map[string]string{"": fmt.Sprint(s.PageCount, s.RedirectCount, s.LinkCount)}
	for u := range s.Select(State.IsPresent) {
		c, sources := s.Chunk(u), getNames(s.backlinks[u/ChunkSize].listSources(u))
		slices.Sort(sources)
		description[string(s.Name(u))] = fmt.Sprint(s.State(u), getNames(c.Targets(u)), getNames(c.DeclaredRow(u)), c.Weights(u),
			c.FetchTimes[u%ChunkSize], c.Schedule(u), s.TeleportWeight(u), sources)
	}
	return description
}

func applyRandomEdits(s *Store, seed uint64, count int) {
	random := rand.New(rand.NewPCG(seed, 1))
	drawPage := func() ID { return s.Intern(fmt.Sprintf("%d/%d", random.IntN(9), random.IntN(100))) }
	for range count {
		switch u, now := drawPage(), Time(random.Int64()); random.IntN(8) {
		case 0:
			s.Merge(u, drawPage(), now)
		case 1:
			s.Remove(u)
		case 2:
			s.AddLinks(u, []ID{drawPage()}, now)
		case 3:
			s.SetLinks(u, []ID{drawPage(), drawPage()}, []float64{2, 3}, now)
		case 4:
			s.Pin(s.Resolve(u))
			s.SetSeeds([]Seed{{s.Resolve(u), 2}})
			s.SetSchedule(u, Schedule{now, 1})
		default:
			s.SetLinks(u, []ID{drawPage(), drawPage()}[random.IntN(3):], nil, now)
		}
	}
}

func TestCompactionIncludesConcurrentEdits(t *testing.T) {
	for seed := range uint64(20) {
		s := new(Store)
		applyRandomEdits(s, seed, int(seed)*40)
		compaction := Compact(s.Freeze(), 2)
		for round := range uint64(3) {
			applyRandomEdits(s, 100+seed+round, 300>>(3*round))
			compaction.CatchUp(s.Freeze())
		}
		for range 2 { // the copy must also behave like the original under further edits
			if !reflect.DeepEqual(describeStore(compaction.Store), describeStore(s)) {
				t.Fatalf("seed %d: the compacted store differs from the original", seed)
			}
			applyRandomEdits(s, 200+seed, 500)
			applyRandomEdits(compaction.Store, 200+seed, 500)
		}
	}
}
