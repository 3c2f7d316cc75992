//go:build !amd64 || purego

package transient

import "github.com/surferrank/surfer/rank/chain/internal/krylov"

func addTilePrefix[T krylov.Float]([]T, []uint32, []float64, []T) int { return 0 }
