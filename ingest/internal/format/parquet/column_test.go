package parquet

import "testing"

func TestFloat16(t *testing.T) {
	for bits, expected := range map[uint16]string{0: "0", 1: "5.960464477539063e-08", 0x3e00: "1.5", 0xc000: "-2", 0x7bff: "65504", 0x7c00: "NaN"} {
		if actual := string(appendFloat16(nil, []byte{byte(bits), byte(bits >> 8)})); actual != expected {
			t.Errorf("%#x is %s, expected %s", bits, actual, expected)
		}
	}
}
