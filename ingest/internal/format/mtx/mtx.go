// Package mtx reads the Matrix Market exchange format.
package mtx

import (
	"errors"
	"slices"
	"strings"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/sink"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

// Format is a square matrix in coordinate or array form.
var Format = format.Format{Name: "mtx", Read: read, Weights: true, Detect: format.DetectBy(func(source *stream.Source) bool {
	return getBanner(source) != nil || len(source.Head) == 0 && format.HasExtension(source, ".mtx")
})}

// getBanner returns the words after %%MatrixMarket, or nil.
func getBanner(source *stream.Source) []string {
	if comments := format.GetSample(source).GetComments(); len(comments) > 0 && len(comments[0]) > 0 && strings.TrimPrefix(comments[0][0], "%") == "matrixmarket" {
		return comments[0][1:]
	}
	return nil
}

func checkBanner(banner []string) error {
	if len(banner) != 4 {
		return errors.New(`expected a banner such as "%%MatrixMarket matrix coordinate real general"`)
	}
	for i, allowed := range [][]string{{"matrix"}, {"coordinate", "array"}, {"real", "double", "integer", "unsigned-integer", "pattern"}, {"general", "symmetric"}} {
		switch word := banner[i]; {
		case word == "complex", word == "hermitian":
			return errors.New("a complex matrix is not a graph: weights are real")
		case word == "skew-symmetric":
			return errors.New("a skew-symmetric matrix is not a graph: half of its weights are negative")
		case !slices.Contains(allowed, word):
			return errors.New(diag.Quote(word) + " in the banner: expected " + strings.Join(allowed, " or "))
		}
	}
	return nil
}

func read(in *format.Input, source *stream.Source) error {
	banner := getBanner(source)
	if err := checkBanner(banner); err != nil {
		return diag.Locate(source.Name, 1, err)
	}
	isArray, isPattern := banner[1] == "array", banner[2] == "pattern"
	sizeRow := format.TakeRow(source)
	size := scan.ParseIDs(sizeRow.Fields)
	switch {
	case isArray && len(size) != 2:
		return diag.Errorf(source.Name, sizeRow.Line, "expected the numbers of rows and columns")
	case !isArray && len(size) != 3:
		return diag.Errorf(source.Name, sizeRow.Line, "expected the numbers of rows, columns and entries")
	case size[0] != size[1]:
		return diag.Errorf(source.Name, sizeRow.Line, "the matrix is %d by %d, but that of a graph is square", size[0], size[1])
	}
	declaration := in.DeclareRange(source, 1, size[0])
	declaration.Undirected = banner[3] == "symmetric"
	if err := in.Start(declaration); err != nil {
		return err
	}
	diagonal := &generator{in: in, size: size[0], exitRates: map[int]float64{}}
	defer diagonal.declareRates()
	if isArray {
		return readArray(in, source, size[0], declaration.Undirected, diagonal)
	}
	width := 3
	if isPattern {
		width = 2
	}
	t, err := in.NewFixedTable(source, width, !isPattern)
	if err != nil {
		return err
	}
	t.AcceptsWeight = func(block *scan.Block, sourceField, targetField, weight []byte) bool {
		row, isRowValid := scan.ParseID(sourceField)
		column, isColumnValid := scan.ParseID(targetField)
		return isRowValid && isColumnValid && diagonal.readDiagonal(block, row, column, weight)
	}
	if err := in.ReadEdges(t, nil); err != nil {
		return err
	}
	return in.CheckEdgeCount(size[2])
}

// readArray reads the entries in column-major order; of a symmetric matrix, the lower triangle.
func readArray(in *format.Input, source *stream.Source, size uint64, symmetric bool, diagonal *generator) error {
	if err := in.CheckNoWeightColumn(); err != nil {
		return err
	}
	var row, column, entryCount uint64
	err := in.ReadRecordsInOrder(source, scan.Whitespace, func(block *scan.Block, batch *sink.Batch, fields [][]byte) error {
		for _, field := range fields {
			if column >= size {
				return errors.New("more entries than the header declares")
			}
			weight, err := in.ParseWeight(block, field)
			if err != nil && !diagonal.readDiagonal(block, row+1, column+1, field) {
				return err
			}
			entry, err := block.ParseNumber(field)
			if err == nil && entry != 0 && weight != 0 {
				err = batch.AddIDEdge(row+1, column+1, weight)
			}
			if err != nil {
				return err
			}
			row, entryCount = row+1, entryCount+1
			if row == size {
				row, column = 0, column+1
				if symmetric {
					row = column
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if symmetric {
		return format.CheckEntryCount(size*(size+1)/2, entryCount, 0)
	}
	return format.CheckEntryCount(size*size, entryCount, 0)
}
