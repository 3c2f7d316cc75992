package scan

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"regexp"
	"strconv"
	"unsafe"

	"github.com/surferrank/surfer/ingest/internal/diag"
)

// ParseID parses an id: an integer below 2⁶⁴ with no sign or leading zero. Any
// other field is a name.
func ParseID[Text string | []byte](field Text) (id uint64, ok bool) {
	const maxID = "18446744073709551615"
	if len(field) == 0 || len(field) > 1 && field[0] == '0' || len(field) >= len(maxID) && (len(field) > len(maxID) || string(field) > maxID) {
		return 0, false
	}
	for i := range len(field) {
		digit := uint64(field[i] - '0')
		if digit > 9 {
			return 0, false
		}
		id = id*10 + digit
	}
	return id, true
}

// ParseIDs applies [ParseID] to every field. It returns nil if one is no id.
func ParseIDs[Text string | []byte](fields []Text) []uint64 {
	ids := make([]uint64, len(fields))
	for i, field := range fields {
		id, ok := ParseID(field)
		if !ok {
			return nil
		}
		ids[i] = id
	}
	return ids
}

// IsInteger reports whether field is an integer of any size and sign.
func IsInteger[Text string | []byte](field Text) bool {
	for i := range len(field) {
		if field[i]-'0' > 9 && (i > 0 || field[i] != '-' || len(field) == 1) {
			return false
		}
	}
	return len(field) > 0
}

// IDWindow is the number of bytes that [ParseLeadingID] examines.
const IDWindow = 24

var powersOf10 = [...]uint64{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// ParseLeadingID is [ParseID] for the digits at the start of text, eight at a
// time. length is 0 if they are no id.
func ParseLeadingID(text *[IDWindow]byte) (id uint64, length int) {
	id, length = parseDigits(text[:8])
	if length == 8 {
		low, count := parseDigits(text[8:16])
		id, length = id*powersOf10[count]+low, length+count
	}
	if length == 16 {
		low, count := parseDigits(text[16:])
		overflow, high := bits.Mul64(id, powersOf10[count])
		id, length = high+low, length+count
		if overflow != 0 || id < high {
			return 0, 0
		}
	}
	if text[0] == '0' && length > 1 {
		return 0, 0
	}
	return id, length
}

// parseDigits returns the value and count of the leading digits of eight bytes (SWAR).
func parseDigits(text []byte) (uint64, int) {
	const ones = 0x0101010101010101
	x := binary.LittleEndian.Uint64(text) ^ ones*'0'
	count := bits.TrailingZeros64((x+ones*0x76|x)&(ones*0x80)) >> 3
	x = (x << uint(64-8*count)) * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	return (x * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff) * (10000<<32 + 1) >> 32, count
}

// parseDecimal parses the unsigned decimal at the start of text, correctly
// rounded. length is 0 if there is none that a float64 can represent.
func parseDecimal(text []byte) (x float64, length int, mark Observation) {
	var mantissa uint64
	point := -1
	for ; length < len(text); length++ {
		if digit := text[length] - '0'; digit <= 9 {
			mantissa = mantissa*10 + uint64(digit)
		} else if text[length] == '.' && point < 0 {
			point, mark = length, DecimalPoint
		} else {
			break
		}
	}
	if length == 0 || length == 1 && point == 0 {
		return 0, 0, 0
	}
	mantissaLength := length
	if length < len(text) && text[length]|0x20 == 'e' {
		length++
		for length < len(text) && (text[length]-'0' <= 9 || length == mantissaLength+1 && (text[length] == '-' || text[length] == '+')) {
			length++
		}
	} else if length <= 19 && mantissa <= 1<<53 { // one exact division rounds correctly
		if point < 0 {
			return float64(int64(mantissa)), length, 0
		}
		if point >= 1 && point <= 3 && length == point+4 && text[0] != '0' {
			mark = GroupedPoint
		}
		return float64(int64(mantissa)) / math.Pow10(length-1-point), length, mark
	}
	x, err := strconv.ParseFloat(unsafe.String(&text[0], length), 64)
	if err != nil || x == 0 && bytes.ContainsAny(text[:mantissaLength], "123456789") {
		return 0, 0, 0
	}
	return x, length, mark
}

// Decimal names the decimal mark. The other mark may then separate thousands.
// The zero value accepts either as a decimal mark.
type Decimal string

// The decimal marks.
const (
	PointDecimal Decimal = "point"
	CommaDecimal Decimal = "comma"
)

func (d Decimal) remedy() diag.Remedy {
	return diag.Set("Decimal", string(d), "if the decimal mark is a "+string(d))
}

// The errors of [Block.ParseNumber] and [Block.ParseWeight].
var (
	ErrMissing   = errors.New("the field is empty")
	ErrNegative  = errors.New("expected a finite number >= 0")
	ErrThousands = errors.New("the number has a thousands separator")
	errNumber    = errors.New("expected a finite number")
)

var groupedNumbers = map[Decimal]*regexp.Regexp{
	PointDecimal: regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})+(\.\d*)?$`),
	CommaDecimal: regexp.MustCompile(`^[1-9]\d{0,2}(\.\d{3})+(,\d*)?$`),
}

// ParseNumber parses a signed decimal, a fraction such as 1/3, or a percentage.
func ParseNumber(field []byte, decimal Decimal) (x float64, mark Observation, err error) {
	if len(field) == 0 {
		return 0, 0, ErrMissing
	}
	sign := 1.0
	if field[0] == '-' {
		sign = -1
	}
	if field[0] == '-' || field[0] == '+' {
		field = field[1:]
	}
	text := field
	if decimal != "" {
		if separator := []byte(map[Decimal]string{PointDecimal: ",", CommaDecimal: "."}[decimal]); bytes.Contains(field, separator) {
			if !groupedNumbers[decimal].Match(field) {
				return 0, 0, errors.New("expected a number with a decimal " + string(decimal))
			}
			text = bytes.ReplaceAll(field, separator, nil)
		}
	}
	hasComma := bytes.IndexByte(text, ',') >= 0
	if hasComma {
		text = bytes.Replace(text, []byte(","), []byte("."), 1)
	}
	x, length, mark := parseDecimal(text)
	if length < len(text) && mark == GroupedPoint {
		mark = DecimalPoint
	}
	if hasComma {
		mark <<= 1 // DecimalComma or GroupedComma
	}
	if decimal != "" {
		mark = 0
	}
	switch suffix := bytes.TrimLeft(text[length:], " "); {
	case length == 0:
		return 0, 0, errNumber
	case length == len(text):
		return sign*x + 0, mark, nil // adding 0 converts −0 to 0
	case string(suffix) == "%":
		return sign*x/100 + 0, mark, nil
	case len(suffix) > 1 && suffix[0] == '/':
		suffix = bytes.TrimLeft(suffix[1:], " ")
		denominator, length, _ := parseDecimal(suffix)
		if ratio := x / denominator; length == len(suffix) && ratio <= math.MaxFloat64 && (ratio != 0 || x == 0) {
			return sign*ratio + 0, mark, nil
		}
	}
	for candidate, pattern := range groupedNumbers {
		if pattern.Match(field) {
			return 0, 0, diag.Suggest(ErrThousands, candidate.remedy())
		}
	}
	return 0, 0, errNumber
}

// ParseNumber is [ParseNumber] in the block's dialect. It records the decimal mark.
func (b *Block) ParseNumber(field []byte) (float64, error) {
	if x, length := b.ParseLeadingNumber(field); length > 0 && length == len(field) {
		return x, nil
	}
	x, mark, err := ParseNumber(field, b.decimal)
	b.Observe(mark, field)
	return x, err
}

// ParseWeight is [Block.ParseNumber] for a number that must not be negative.
func (b *Block) ParseWeight(field []byte) (float64, error) {
	x, err := b.ParseNumber(field)
	if x < 0 || errors.Is(err, errNumber) {
		return 0, ErrNegative
	}
	return x, err
}

// ParseLeadingNumber is the fast path of [Block.ParseNumber], for the unsigned
// decimal at the start of text. length is 0 if the general path is needed.
func (b *Block) ParseLeadingNumber(text []byte) (x float64, length int) {
	x, length, mark := parseDecimal(text)
	if mark&^b.Observed != 0 && b.decimal != PointDecimal {
		return 0, 0
	}
	return x, length
}
