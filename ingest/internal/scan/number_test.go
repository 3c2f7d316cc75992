package scan

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"testing"
)

func checkNumbers(t *testing.T, text []byte) {
	t.Helper()
	if x, n, _ := parseDecimal(text); n > 0 {
		if expected, err := strconv.ParseFloat(string(text[:n]), 64); err != nil || x != expected {
			t.Fatalf("%q: actual %v, expected %v, %v", text[:n], x, expected, err)
		}
	}
	var window [IDWindow]byte
	copy(window[:], text)
	digits := string(window[:IDWindow-len(bytes.TrimLeft(window[:], "0123456789"))])
	expected, err := strconv.ParseUint(digits, 10, 64)
	expectedOK := err == nil && strconv.FormatUint(expected, 10) == digits
	slow, ok := ParseID(digits)
	if fast, n := ParseLeadingID(&window); ok != expectedOK || n > 0 != expectedOK || ok && (slow != expected || fast != expected || n != len(digits)) {
		t.Fatalf("%q: actual %d and %d of %d digits", digits, slow, fast, n)
	}
}

func TestNumbersAgreeWithStrconv(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, edge := range []string{"18446744073709551615", "18446744073709551616", "9007199254740993", "0", "00", "1e", "."} {
		checkNumbers(t, []byte(edge))
	}
	for range 50_000 {
		text := make([]byte, 1+r.IntN(26))
		for i := range text {
			text[i] = "01234567890123456789012345678901.e"[r.IntN(34)]
		}
		checkNumbers(t, text)
	}
}

func FuzzNumbers(f *testing.F) {
	f.Add([]byte("0.30000000000000004"))
	f.Fuzz(checkNumbers)
}
