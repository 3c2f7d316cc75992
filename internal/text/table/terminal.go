package table

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/surferrank/surfer/internal/text/escape"
)

// terminalSink buffers rows until the column widths are known. In live mode it
// prints each row immediately, with a minimum width for each column type.
type terminalSink struct {
	out     io.Writer
	columns []Column
	rows    [][]string // the header, then every row
	widths  []int
	printed int // number of rows already printed
	live    bool
}

func newTerminalSink(out io.Writer, columns []Column, live bool) *terminalSink {
	s := &terminalSink{out: out, columns: append([]Column{Int("#")}, columns...), rows: [][]string{nil}, live: live}
	for _, c := range s.columns {
		s.rows[0] = append(s.rows[0], escape.Printable(c.name))
		minWidth := 0
		if live {
			minWidth = map[kind]int{integer: 3, float: len("1.234567e-10"), text: 12}[c.kind]
		}
		s.widths = append(s.widths, minWidth)
	}
	return s
}

func (*terminalSink) encode(*chunk) error { return nil }

func (s *terminalSink) emit(p *chunk) error {
	b := &p.row.batch
	var textStart uint64
	width := len(s.columns) - 1
	for cells := b.cells; len(cells) > 0; cells = cells[width:] {
		row := []string{strconv.Itoa(len(s.rows))}
		for _, c := range cells[:width] {
			cellText := ""
			switch c.kind {
			case text:
				cellText, textStart = escape.Printable(string(b.text[textStart:c.bits])), c.bits
			case integer:
				cellText = strconv.FormatInt(int64(c.bits), 10)
			case float:
				x := math.Float64frombits(c.bits)
				if x != math.Trunc(x) || math.Abs(x) > 1<<53 { // counts stay exact
					x, _ = strconv.ParseFloat(fmt.Sprintf("%.7g", x), 64)
				}
				cellText = string(AppendFloat(nil, x))
			case boolean:
				cellText = strconv.FormatBool(c.bits != 0)
			case empty:
			}
			row = append(row, cellText)
		}
		s.rows = append(s.rows, row)
	}
	if s.live {
		return s.print()
	}
	return nil
}

func (s *terminalSink) close() error { return s.print() }

// print writes the buffered rows.
func (s *terminalSink) print() error {
	widths, pending := s.widths, s.rows[s.printed:]
	s.printed = len(s.rows)
	for _, row := range pending {
		for i, cellText := range row {
			widths[i] = max(widths[i], runewidth.StringWidth(cellText))
		}
	}
	var page strings.Builder
	for _, row := range pending {
		for i, cellText := range row {
			if s.columns[i].kind == integer {
				row[i] = runewidth.FillLeft(cellText, widths[i])
			} else {
				row[i] = runewidth.FillRight(cellText, widths[i])
			}
		}
		page.WriteString(strings.TrimRight(strings.Join(row, "  "), " ") + "\n")
	}
	_, err := io.WriteString(s.out, page.String())
	return err
}
