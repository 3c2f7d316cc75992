//go:build !amd64 || purego

package delimited

// parsePairs has no vector code here, so it leaves every line to its caller.
func parsePairs([]byte, int, byte, bool, []uint32, []uint32, uint64, uint64) (size, n int, end uint64) {
	return 0, 0, 0
}
