package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"uuid"

	"github.com/parquet-go/parquet-go"
)

// A column converts the values of a top-level column to ids, numbers or text.
type column struct {
	leaf              int // the index of its chunk in a row group
	list, nested      bool
	elementLevel      int // of a list: the definition level at which an element exists
	integer, unsigned bool
	prefix            string                         // prevents a date or a time from being read as a number
	suffix            string                         // scales a decimal
	appendBytes       func(dst, value []byte) []byte // for byte arrays that are not text
}

func newColumn(c *parquet.Column) (result column) {
	for ; ; c = c.Columns()[0] {
		if c.Repeated() && !result.list {
			result.list, result.elementLevel = true, c.MaxDefinitionLevel()
		}
		if len(c.Columns()) != 1 {
			break
		}
	}
	if !c.Leaf() || c.MaxRepetitionLevel() > 1 || !result.list && len(c.Path()) > 1 || len(c.Path()) > 3 {
		return column{nested: true}
	}
	result.leaf = c.Index()
	kind, name := c.Type().Kind(), c.Type().String()
	isInteger := kind == parquet.Int32 || kind == parquet.Int64
	var precision, scale int
	_, err := fmt.Sscanf(name, "DECIMAL(%d,%d)", &precision, &scale)
	if scale > 0 {
		result.suffix = "e-" + strconv.Itoa(scale)
	}
	switch {
	case !isInteger && err == nil:
		result.appendBytes = appendDecimal
	case name == "UUID":
		result.appendBytes = func(dst, value []byte) []byte { return append(dst, uuid.UUID(value).String()...) }
	case name == "FLOAT16":
		result.appendBytes = appendFloat16
	case !isInteger, scale > 0:
	case strings.HasPrefix(name, "TIME"), strings.HasPrefix(name, "DATE"):
		result.prefix = "time "
	default:
		result.integer, result.unsigned = true, strings.HasSuffix(name, ",false)")
	}
	return result
}

func (c *column) appendText(dst []byte, value parquet.Value) []byte {
	if value.IsNull() {
		return dst
	}
	dst = append(dst, c.prefix...)
	switch value.Kind() {
	case parquet.Int32, parquet.Int64:
		if id, ok := c.getID(value); ok {
			return strconv.AppendUint(dst, id, 10)
		}
		return append(strconv.AppendInt(dst, getSigned(value), 10), c.suffix...)
	case parquet.Float, parquet.Double:
		x, _ := c.getNumber(value)
		return appendFloat(dst, x)
	case parquet.Boolean:
		return strconv.AppendBool(dst, value.Boolean())
	case parquet.ByteArray, parquet.FixedLenByteArray:
		if c.appendBytes != nil {
			return append(c.appendBytes(dst, value.ByteArray()), c.suffix...)
		}
		return append(dst, value.ByteArray()...)
	default:
		return append(dst, "time "+value.String()...)
	}
}

func getSigned(value parquet.Value) int64 {
	if value.Kind() == parquet.Int32 {
		return int64(value.Int32())
	}
	return value.Int64()
}

func (c *column) getID(value parquet.Value) (uint64, bool) {
	x := getSigned(value)
	if c.unsigned && value.Kind() == parquet.Int32 {
		x = int64(value.Uint32())
	}
	return uint64(x), c.integer && !value.IsNull() && (x >= 0 || c.unsigned)
}

func (c *column) getNumber(value parquet.Value) (float64, bool) {
	switch value.Kind() {
	case parquet.Double:
		return value.Double(), true
	case parquet.Float:
		return float64(value.Float()), true
	default:
		id, ok := c.getID(value)
		return float64(id), ok
	}
}

func appendFloat(dst []byte, x float64) []byte {
	if x == float64(int64(x)) { // pandas converts ids to floats if one is missing
		return strconv.AppendInt(dst, int64(x), 10)
	}
	return strconv.AppendFloat(dst, x, 'g', -1, 64)
}

// appendDecimal formats the unscaled value of a decimal, which is big-endian two's complement.
func appendDecimal(dst, value []byte) []byte {
	digits := new(big.Int).SetBytes(value)
	if len(value) > 0 && value[0] >= 0x80 {
		digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), 8*uint(len(value))))
	}
	return digits.Append(dst, 10)
}

func appendFloat16(dst, value []byte) []byte {
	bits := binary.LittleEndian.Uint16(value)
	exponent, fraction := int(bits>>10&31), float64(bits&1023)
	switch exponent {
	case 0:
		exponent = 1
	case 31: // infinity or NaN, neither of which is a valid weight
		return append(dst, "NaN"...)
	default:
		fraction += 1024
	}
	return appendFloat(dst, math.Ldexp(fraction, exponent-25)*float64(1-2*int(bits>>15)))
}
