package batch

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// Reset sets every teleport vector to zero.
func (s *Solver) Reset() {
	for _, i := range s.seedRows {
		s.rows[i].teleport = 0
	}
	s.teleports, s.seedRows = s.teleports[:1], s.seedRows[:0]
}

// AddTeleport adds weight at v to a lane's teleport vector, which must end with sum 1.
func (s *Solver) AddTeleport(lane int, v graph.Node, weight float64) {
	r := &s.rows[s.rowOf[v]]
	if r.teleport == 0 {
		r.teleport = uint32(len(s.teleports))
		s.teleports, s.seedRows = append(s.teleports, Lanes{}), append(s.seedRows, s.rowOf[v])
	}
	s.teleports[r.teleport][lane] += weight
}

// A Solution describes the vectors p that [Solver.Scan] yields.
type Solution struct {
	// Residual bounds ‖(1−α)s − (I − αPᵀ)p‖₁ ÷ (1−α), rounding included. It therefore
	// bounds the L1 error of p.
	Residual Lanes
	Mass     Lanes // ‖p‖₁, to a relative error of [MassError]
	// Loss estimates 1 − ‖p‖₁, the mass that dangling nodes drop, to within Residual +
	// MassError. It is 0 if no dangling node is reachable.
	Loss   Lanes
	Sweeps int     // of the slowest stage
	Passes float64 // edges read ÷ edges
}

// Solve computes p = (1−α)(I − αPᵀ)⁻¹s for each lane's teleport vector s, where P has
// zero rows for dangling nodes. It stops when each Residual ÷ Mass is within its
// target, or when even power iteration would have reached the rounding error floor.
//
// It runs Gauss-Seidel sweeps on (I − αPᵀ)y = s, a stage at a time. After a sweep, the
// only residual is the change of each value along the edges that read it before its
// update, which bounds the error without another pass.
func (s *Solver) Solve(ctx context.Context, targets Lanes) (solution Solution, err error) {
	var pool parallel.Pool
	defer pool.Close()
	for k := range s.stages {
		var share Lanes // each stage leaves a part of the target for the later ones
		for lane, target := range targets {
			share[lane] = [stageCount]float64{0.9, 0.99, math.Inf(1)}[k] * target
		}
		if err := s.solveStage(ctx, &pool, &s.stages[k], share, &solution); err != nil {
			return solution, err
		}
	}
	return solution, nil
}

// solveStage sweeps a stage until the solution so far meets targets, and adds it to solution.
func (s *Solver) solveStage(ctx context.Context, pool *parallel.Pool, stage *stage, targets Lanes, solution *Solution) error {
	const extrapolationPeriod = 4
	isDangling, earlier := stage == &s.stages[dangling], *solution
	maxSweeps := 100 + int(math.Log(model.Roundoff)/math.Log(s.damping))
	forEachBlock := func(work func(values, previous []Lanes)) error {
		blocks := slices.Concat(stage.waves[:]...)
		return pool.For(ctx, s.threads, len(blocks), func(_, i int) error {
			if b := blocks[i]; !isDangling {
				work(s.values[b.start:b.end], s.previous[b.start:b.end])
			}
			return nil
		})
	}
	err := forEachBlock(func(values, _ []Lanes) { clear(values) })
	var masses [3]Lanes // after the last three sweeps
	for sweep := 1; err == nil; sweep++ {
		extrapolates := sweep%extrapolationPeriod == 0 && sweep < maxSweeps/2
		if extrapolates {
			err = forEachBlock(func(values, previous []Lanes) { copy(previous, values) })
		}
		sums, sweepErr := s.sweep(ctx, pool, stage.waves[:])
		masses = [3]Lanes{masses[1], masses[2], sums.mass}
		solution.Sweeps, solution.Passes = max(solution.Sweeps, sweep), solution.Passes+float64(stage.edgeCount)/float64(len(s.sources))
		converged := true
		for lane := range LaneCount {
			solution.Residual[lane] = earlier.Residual[lane] + sums.residual[lane]*(1+0x1p-20)
			solution.Mass[lane] = earlier.Mass[lane] + (1-s.damping)*sums.mass[lane]
			solution.Loss[lane] = s.damping * sums.mass[lane] // final after the dangling stage
			converged = converged && !(solution.Residual[lane] > targets[lane]*max(solution.Mass[lane], 1-s.damping))
		}
		if err := cmp.Or(err, sweepErr); err != nil || converged || sweep == maxSweeps {
			return err
		}
		if extrapolates {
			factors := s.computeAitkenFactors(masses)
			err = forEachBlock(func(values, previous []Lanes) {
				for i := range values {
					value, old := &values[i], &previous[i]
					for lane, factor := range factors {
						value[lane] = math.Abs(value[lane] + factor*(value[lane]-old[lane])) // any start >= 0 is valid
					}
				}
			})
		}
	}
	return err
}

// computeAitkenFactors returns the multiple of each lane's last change that remains
// if its total mass converges geometrically. That mode of the error is the slowest.
func (s *Solver) computeAitkenFactors(masses [3]Lanes) (factors Lanes) {
	for lane := range factors {
		if rate := (masses[2][lane] - masses[1][lane]) / (masses[1][lane] - masses[0][lane]); rate > 0 && rate <= s.damping {
			factors[lane] = rate / (1 - rate)
		}
	}
	return factors
}

// sweep updates the blocks of the waves, and adds their sums in a fixed order.
func (s *Solver) sweep(ctx context.Context, pool *parallel.Pool, waves [][]*block) (total blockSums, err error) {
	var mass [LaneCount]vec.Sum
	for _, wave := range waves {
		err = pool.For(ctx, s.threads, len(wave), func(_, i int) error {
			s.sweepBlock(wave[i])
			return nil
		})
		if err == nil {
			err = pool.For(ctx, s.threads, len(wave), func(_, i int) error {
				if b := wave[i]; b.output != b.start {
					copy(s.values[b.start:b.end], s.values[b.output:])
				}
				return nil
			})
		}
		if err != nil {
			return total, err
		}
		for _, b := range wave {
			for lane := range LaneCount {
				total.residual[lane] += b.sums.residual[lane]
				mass[lane].Add(b.sums.mass[lane])
				total.mass[lane] = mass[lane].Value()
			}
		}
	}
	return total, nil
}

// rowRoundings is the number of roundings in a row in addition to one for each edge:
// those of the out-weights and of the teleport term.
const rowRoundings = 64

// MassError bounds the relative error of Solution.Mass, and of scaling by it.
const MassError = (maxBlockRows + 16) * model.Roundoff

// sweepBlockPortable defines the result of sweepBlock, up to rounding.
func (s *Solver) sweepBlockPortable(b *block) {
	var sums blockSums
	edge := b.firstEdge
	for i := b.start; i < b.end; i++ {
		r := &s.rows[i]
		var inflow Lanes
		for end := edge + int64(r.edgeCount); edge < end; edge++ {
			source, weight := &s.values[s.sources[edge]], 1.0
			if s.weights != nil {
				weight = s.weights[edge]
			}
			for lane := range LaneCount {
				inflow[lane] += weight * source[lane]
			}
		}
		old, output, rounding := s.values[i], &s.values[b.output+i-b.start], (float64(r.edgeCount)+rowRoundings)*model.Roundoff
		for lane := range LaneCount {
			y := s.damping*inflow[lane] + s.teleports[r.teleport][lane]
			output[lane] = y * r.inverseWeight
			sums.residual[lane] += math.Abs(output[lane]-old[lane])*r.staleWeight + y*rounding
			sums.mass[lane] += y
		}
	}
	b.sums = sums
}

// Scan calls visit concurrently for every node, with its entry of each lane's p.
// Worker indices are below the thread count, and p is valid during the call.
func (s *Solver) Scan(ctx context.Context, visit func(worker int, v graph.Node, isDangling bool, p *Lanes)) error {
	return parallel.For(ctx, s.threads, len(s.blocks), func(worker, k int) error {
		p := new(Lanes)
		for i := s.blocks[k].start; i < s.blocks[k].end; i++ {
			factor := (1 - s.damping) / s.rows[i].inverseWeight
			for lane := range LaneCount {
				p[lane] = s.values[i][lane] * factor
			}
			visit(worker, s.nodes[i], i >= s.stages[dangling].start, p)
		}
		return nil
	})
}
