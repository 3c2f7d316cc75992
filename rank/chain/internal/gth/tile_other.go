//go:build !amd64 || purego

package gth

var hasVectorTiles = false

func addTile(*float64, int, *float64, *float64, int, int) { panic("gth: no vector code") }
