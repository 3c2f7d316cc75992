//go:build !linux

package main

import "os"

// peakBytes returns 0: memory is measured on Linux only.
func peakBytes(*os.ProcessState) float64 { return 0 }
