package solver

import (
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
	"github.com/surferrank/surfer/rank/live/internal/store"
)

// A Ranking holds the expected visits y of each page of a view. A page's score is its
// visits divided by Mass. Ids that are not pages have 0 visits.
type Ranking struct {
	View       *store.View
	Chunks     []VisitChunk
	Mass       float64 // Σy
	ErrorBound float64 // on the total variation of the scores
}

// A VisitChunk holds the visits of one chunk of the view, and is also copy-on-write.
type VisitChunk struct {
	Visits *[store.ChunkSize]float64
	Max    float64
	sum    float64
}

// EmptyRanking is the ranking of the graph with no pages.
var EmptyRanking = &Ranking{View: new(store.View)}

// Visits returns the visits of u.
func (r *Ranking) Visits(u store.ID) float64 {
	return r.Chunks[u/store.ChunkSize].Visits[u%store.ChunkSize]
}

// Score returns the score of u, or of its target if u is a redirect.
func (r *Ranking) Score(u store.ID) float64 { return r.Visits(r.View.Resolve(u)) / r.Mass }

// TranslateVisits returns the visits of the name that has id u in view, or 0.
func (r *Ranking) TranslateVisits(view *store.View, u store.ID) float64 {
	if u, ok := r.View.Translate(view, u); ok {
		return r.Visits(u)
	}
	return 0
}

// getWarmStart returns the visits of r by the ids of view. They are all 0 if only one
// of the two views has seeds.
func (r *Ranking) getWarmStart(view *store.View, threads int) []float64 {
	visits := memory.Make[float64](view.IDCount)
	if r.View.PageCount > 0 && r.View.HasSeeds() == view.HasSeeds() {
		parallel.Each(threads, (view.IDCount+regionSize-1)/regionSize, func(_, region int) {
			for u := store.ID(region * regionSize); u < store.ID(min((region+1)*regionSize, view.IDCount)); u++ {
				if view.State(u).IsPage() {
					visits[u] = r.TranslateVisits(view, u)
				}
			}
		})
	}
	return visits
}
