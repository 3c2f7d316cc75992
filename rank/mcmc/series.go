package mcmc

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// maxBatches bounds the memory of a series. Averaging consecutive values leaves the
// variance of the overall mean unchanged, so batch means replace the values.
const maxBatches = 1024

// series summarizes the values of one statistic along half a chain.
type series struct {
	n                       int
	mean, squaredDeviations float64 // updated by Welford's algorithm

	batches            []float64 // the mean of each full batch
	batchSize, pending int
	sum                float64 // of the pending values

	// Values are held times scale, a power of two that keeps their squares in range.
	scale float64
}

func newSeries(length int) series {
	batchSize := (length + maxBatches - 1) / maxBatches
	return series{scale: 0x1p1000, batchSize: batchSize, batches: make([]float64, 0, length/batchSize+1)}
}

func (s *series) add(y float64) {
	if math.Abs(y)*s.scale > 0x1p100 {
		s.rescale(math.Ldexp(1, -min(math.Ilogb(y), 1000)))
	}
	y *= s.scale
	s.n++
	d := y - s.mean
	s.mean += d * (1 / float64(s.n))
	s.squaredDeviations += d * (y - s.mean)
	s.sum += y
	s.pending++
	if s.pending == s.batchSize {
		s.batches = append(s.batches, s.sum/float64(s.batchSize))
		s.sum, s.pending = 0, 0
	}
}

// rescale moves to a scale that is no larger.
func (s *series) rescale(to float64) {
	by := to / s.scale
	s.scale, s.mean, s.squaredDeviations, s.sum = to, s.mean*by, s.squaredDeviations*by*by, s.sum*by
	floats.Scale(by, s.batches)
}

// summarize pools series of about equal length, the first being no longer than
// any other. It overwrites their batches.
func summarize(parts []series) Estimate {
	means, sizes, within := make([]float64, len(parts)), make([]float64, len(parts)), 0.0
	scale := math.Inf(1)
	for _, s := range parts {
		scale = min(scale, s.scale)
	}
	for i := range parts {
		s := &parts[i]
		s.rescale(scale)
		means[i], sizes[i] = s.mean, float64(s.n)
		within += s.squaredDeviations / float64(s.n-1) / float64(len(parts))
	}
	if within == 0 && floats.Min(means) == floats.Max(means) {
		return Estimate{Mean: means[0] / scale, EffectiveSize: math.NaN(), RHat: math.NaN()}
	}
	between := stat.Variance(means, nil)
	variance := within*(sizes[0]-1)/sizes[0] + between
	// Antithetic chains can exceed the efficiency of independent draws; cap that at log10(total).
	total := floats.Sum(sizes)
	meanVariance := max(estimateMeanVariance(parts, between), variance/(total*max(1, math.Log10(total))))
	return Estimate{
		Mean:          stat.Mean(means, sizes) / scale,
		StdErr:        math.Sqrt(meanVariance) / scale,
		EffectiveSize: variance / meanVariance,
		RHat:          math.Sqrt(variance / within),
	}
}

// estimateMeanVariance sums autocovariances by Geyer's initial monotone sequence: in
// pairs of lags, for as long as a pair is positive, and never letting one rise.
// The variance between the series' means counts at every lag, so chains that
// disagree widen the error.
func estimateMeanVariance(parts []series, between float64) float64 {
	n := len(parts[0].batches)
	for _, s := range parts {
		floats.AddConst(-stat.Mean(s.batches[:n], nil), s.batches)
	}
	count := float64(n * len(parts))
	covariance := func(lag int) float64 {
		sum := 0.0
		for _, s := range parts {
			sum += floats.Dot(s.batches[:n-lag], s.batches[lag:n])
		}
		return sum/count + between
	}
	sum, pair := -covariance(0), math.Inf(1)
	for lag := 0; lag+1 < n; lag += 2 {
		pair = min(pair, covariance(lag)+covariance(lag+1))
		if pair <= 0 {
			break
		}
		sum += 2 * pair
	}
	return sum / count
}
