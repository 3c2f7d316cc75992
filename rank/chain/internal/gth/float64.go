package gth

import (
	"context"

	"github.com/surferrank/surfer/internal/sys/memory"
)

// float64Arithmetic is float64 arithmetic, with most work done as matrix products.
type float64Arithmetic struct{}

func (float64Arithmetic) zeros(n int) []float64         { return memory.Make[float64](n) }
func (float64Arithmetic) addFloat(a, b float64) float64 { return a + b }
func (float64Arithmetic) div(a, b float64) float64      { return a / b }

func (float64Arithmetic) dot(sum float64, a, b []float64) float64 {
	b = b[:len(a)]
	var odd float64
	i := 0
	for ; i+1 < len(a); i += 2 {
		sum += a[i] * b[i]
		odd += a[i+1] * b[i+1]
	}
	if i < len(a) {
		sum += a[i] * b[i]
	}
	return sum + odd
}

func (float64Arithmetic) addScaled(dst []float64, a float64, src []float64) {
	dst = dst[:len(src)]
	for i, x := range src {
		dst[i] += a * x
	}
}

func (float64Arithmetic) scatter(dst []float64, index []int32, src []float64) {
	index = index[:len(src)]
	for i, x := range src {
		dst[index[i]] += x
	}
}

func (float64Arithmetic) eliminate(ctx context.Context, a frontalMatrix[float64], pivots int, workers workerPool) error {
	d := denseEliminator{a, workers}
	if a.size <= 2*tileRows {
		d.eliminateUnblocked(0, pivots, a.size)
		return nil
	}
	if err := d.eliminatePanel(ctx, 0, pivots); err != nil {
		return err
	}
	return d.updateSchurComplement(ctx, indexRange{pivots, a.size}, indexRange{pivots, a.size + 1}, indexRange{0, pivots})
}

type denseEliminator struct {
	frontalMatrix[float64]
	workerPool
}

type indexRange struct{ lo, hi int }

// eliminateUnblocked eliminates pivots lo up to hi from the rows and the columns before end.
func (d denseEliminator) eliminateUnblocked(lo, hi, end int) {
	for k := lo; k < hi; k++ {
		exits, total := d.row(k)[k+1:], 0.0
		for _, x := range exits {
			total += x
		}
		d.row(k)[k] = total
		scale := 1 / total
		for j := range exits {
			exits[j] *= scale
		}
		for i := k + 1; i < end; i++ {
			float64Arithmetic{}.addScaled(d.row(i)[k+1:], d.row(i)[k], exits)
		}
	}
	for k := lo; k < hi; k++ {
		for j := k + 1; j < end; j++ {
			exit := d.row(k)[j]
			for index := end * d.stride; index < d.size*d.stride; index += d.stride {
				d.cells[index+j] += d.cells[index+k] * exit
			}
		}
	}
}

// eliminatePanel eliminates pivots [lo, hi) from their own rows and columns only, by
// recursive bisection.
func (d denseEliminator) eliminatePanel(ctx context.Context, lo, hi int) error {
	if hi-lo <= tileRows {
		d.eliminateUnblocked(lo, hi, hi)
		return nil
	}
	mid := lo + ((hi-lo)/2+tileRows-1)/tileRows*tileRows
	if err := d.eliminatePanel(ctx, lo, mid); err != nil {
		return err
	}
	if err := d.updateSchurComplement(ctx, indexRange{mid, hi}, indexRange{mid, d.size + 1}, indexRange{lo, mid}); err != nil {
		return err
	}
	if err := d.updateSchurComplement(ctx, indexRange{hi, d.size}, indexRange{mid, hi}, indexRange{lo, mid}); err != nil {
		return err
	}
	return d.eliminatePanel(ctx, mid, hi)
}

// The product is built from tiles that fit in registers, and bands that fit in cache.
const (
	tileRows, tileCols  = 4, 8
	bandRows, bandDepth = 64, 128
)

// updateSchurComplement adds to the given rows and columns the paths through pivots.
func (d denseEliminator) updateSchurComplement(ctx context.Context, rows, cols, pivots indexRange) error {
	height := rows.hi - rows.lo
	if height*(cols.hi-cols.lo)*(pivots.hi-pivots.lo) < 1<<18 {
		d.updateBand(rows, cols, pivots)
		return nil
	}
	return d.pool.For(ctx, d.threads, (height+bandRows-1)/bandRows, func(_, b int) error {
		lo := rows.lo + b*bandRows
		d.updateBand(indexRange{lo, min(lo+bandRows, rows.hi)}, cols, pivots)
		return nil
	})
}

// updateBand computes whole tiles. A partial tile reads cells outside the range, for
// which the frontal matrix is padded, and stores only the cells inside it.
func (d denseEliminator) updateBand(rows, cols, pivots indexRange) {
	for k := pivots.lo; k < pivots.hi; k += bandDepth {
		depth := min(bandDepth, pivots.hi-k)
		for j := cols.lo; j < cols.hi; j += tileCols {
			b := d.cells[k*d.stride+j:]
			for i := rows.lo; i < rows.hi; i += tileRows {
				a, c := d.cells[i*d.stride+k:], d.cells[i*d.stride+j:]
				height, width := min(tileRows, rows.hi-i), min(tileCols, cols.hi-j)
				switch {
				case !hasVectorTiles:
					addProduct(c, a, b, d.stride, height, width, depth)
				case height == tileRows && width == tileCols:
					addTile(&c[0], d.stride, &a[0], &b[0], d.stride, depth)
				default:
					var tile [tileRows * tileCols]float64
					addTile(&tile[0], tileCols, &a[0], &b[0], d.stride, depth)
					for r := range height {
						float64Arithmetic{}.addScaled(c[r*d.stride:], 1, tile[r*tileCols:][:width])
					}
				}
			}
		}
	}
}

// addProduct adds a·b to c, which is height × width, on any processor.
func addProduct(c, a, b []float64, stride, height, width, depth int) {
	for i := range height {
		row, weights, j := c[i*stride:][:width], a[i*stride:][:depth], 0
		for ; j+4 <= width; j += 4 {
			var s0, s1, s2, s3 float64
			for k, x := range weights {
				q := b[k*stride+j:][:4]
				s0, s1, s2, s3 = s0+x*q[0], s1+x*q[1], s2+x*q[2], s3+x*q[3]
			}
			row[j], row[j+1], row[j+2], row[j+3] = row[j]+s0, row[j+1]+s1, row[j+2]+s2, row[j+3]+s3
		}
		for ; j < width; j++ {
			for k, x := range weights {
				row[j] += x * b[k*stride+j]
			}
		}
	}
}
