package testutil

import (
	"math/big"
	"slices"
)

// ToRational returns x exactly.
func ToRational(x float64) *big.Rat { return new(big.Rat).SetFloat64(x) }

// normalizeExact scales weights to sum to 1, or returns nil if all are zero.
func normalizeExact(weights []*big.Rat) (shares []*big.Rat) {
	total := new(big.Rat)
	for _, w := range weights {
		total.Add(total, w)
	}
	for _, w := range weights {
		if total.Sign() > 0 {
			shares = append(shares, new(big.Rat).Quo(w, total))
		}
	}
	return shares
}

// toExactDistribution scales n weights to sum to 1; nil is uniform.
func toExactDistribution(weights []float64, n int) []*big.Rat {
	x := slices.Repeat([]*big.Rat{ToRational(1)}, n)
	for i, w := range weights {
		x[i] = ToRational(w)
	}
	return normalizeExact(x)
}

// SolvePageRankExactly solves the defining equations by Gaussian elimination in
// rationals. weight[i][j] is the weight from i to j, and nil vectors are uniform.
// dangling is a rank.Dangling: 0 to 3 for teleport, uniform, self and custom.
func SolvePageRankExactly(weight [][]*big.Rat, damping float64, teleport []float64, dangling int, danglingTo []float64) []*big.Rat {
	n, alpha := len(weight), ToRational(damping)
	v := toExactDistribution(teleport, n)
	rows := make([][]*big.Rat, n)
	for from := range n {
		self := make([]float64, n)
		self[from] = 1
		to := normalizeExact(weight[from])
		if to == nil {
			to = toExactDistribution([][]float64{teleport, nil, self, danglingTo}[dangling], n)
		}
		for i := range n {
			rows[i] = append(rows[i], new(big.Rat).Sub(ToRational(self[i]), new(big.Rat).Mul(alpha, to[i])))
		}
	}
	for i := range n {
		rows[i] = append(rows[i], new(big.Rat).Mul(new(big.Rat).Sub(ToRational(1), alpha), v[i]))
	}
	for k := range n { // the matrix is diagonally dominant, so no pivot is zero
		for i := range n {
			factor := new(big.Rat).Quo(rows[i][k], rows[k][k])
			for j := k; j <= n && i != k; j++ {
				rows[i][j].Sub(rows[i][j], new(big.Rat).Mul(factor, rows[k][j]))
			}
		}
	}
	x := make([]*big.Rat, n)
	for i := range x {
		x[i] = new(big.Rat).Quo(rows[i][n], rows[i][i])
	}
	return x
}
