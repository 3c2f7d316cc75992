package export

import (
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/text/table"
)

// WriteMatrixMarket writes l as a coordinate matrix in which node v is row v+1,
// compressed if fileName ends in .gz or .zst. The format has no node names.
func (l EdgeList) WriteMatrixMarket(ctx context.Context, w io.Writer, fileName string, threads int) error {
	const chunkEdges = 1 << 16
	field := "pattern"
	if l.Weighted {
		field = "real"
	}
	compression, _ := table.DetectCompression(fileName)
	return table.WriteChunks(ctx, w, compression, threads, l.Len/chunkEdges+1, func(text []byte, chunk int) []byte {
		if chunk == 0 {
			text = fmt.Appendf(text, "%%%%MatrixMarket matrix coordinate %s general\n%d %[2]d %d\n", field, l.Names.Len(), l.Len)
		}
		for i := chunk * chunkEdges; i < min(l.Len, (chunk+1)*chunkEdges); i++ {
			source, target, weight := l.At(i)
			text = append(strconv.AppendUint(text, uint64(source)+1, 10), ' ')
			text = strconv.AppendUint(text, uint64(target)+1, 10)
			if l.Weighted {
				text = strconv.AppendFloat(append(text, ' '), weight, 'g', -1, 64)
			}
			text = append(text, '\n')
		}
		return text
	})
}

// NamesAreRowNumbers reports whether each node's name is its Matrix Market row
// number, so that the matrix alone preserves the names.
func NamesAreRowNumbers(names *graph.Names) bool {
	for v := range names.Len() {
		if names.Name(graph.Node(v)) != strconv.Itoa(v+1) {
			return false
		}
	}
	return true
}

// WriteRowNames writes the name of each Matrix Market row to a new table.
func WriteRowNames(ctx context.Context, names *graph.Names, newTable func(...table.Column) (*table.Writer, error)) error {
	column := "name"
	if _, escaped := classifyNames(names); escaped {
		column = "escaped_name"
	}
	w, err := newTable(table.Int("id"), table.Text(column))
	if err != nil {
		return err
	}
	return w.Rows(ctx, names.Len(), func(row *table.Row, v int) { row.Int(int64(v)+1).Name(names, graph.Node(v)) })
}
