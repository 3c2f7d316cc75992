package scan

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/surferrank/surfer/ingest/internal/diag"
)

// An Observation is a set of facts whose meaning depends on the rest of the
// input. The scanner records the first line of each, and they are judged once
// all rows are read, so that the order of the rows does not affect the result.
type Observation uint16

// The observations.
const (
	Comment         Observation = 1 << iota
	UnspacedComment             // #tag, which is a row if nodes have names
	RowLikeComment              // "# a", which may be a row if # is a node
	QuotedField
	BareQuote    // a field starts with a quote, but is not validly quoted
	DecimalPoint // 0.5
	DecimalComma // 0,5
	GroupedPoint // 1.250, in which the point may separate thousands
	GroupedComma // 1,250
	NonIntegerID // in a column whose first rows are all like 7.0, or beside it

	observationCount = iota
)

// Observe records facts about the current line, which contains text.
func (b *Block) Observe(facts Observation, text []byte) {
	for fresh := facts &^ b.Observed; fresh != 0; fresh &= fresh - 1 {
		index := bits.TrailingZeros16(uint16(fresh))
		b.scanner.keepEarliest(&b.scanner.observations[index], b.newError(b.Line, errors.New(diag.Quote(text))))
	}
	b.Observed |= facts
}

func (s *Scanner) getObservation(fact Observation) *pendingError {
	return s.observations[bits.TrailingZeros16(uint16(fact))]
}

// Explain returns nil if the last scan did not observe fact. Otherwise it returns
// what newError makes of the quoted text, located at the first such line.
func (s *Scanner) Explain(fact Observation, newError func(text string) error) error {
	first := s.getObservation(fact)
	if first == nil {
		return nil
	}
	explained := *first
	explained.err = newError(first.err.Error())
	return explained.locate()
}

// checkObservations rejects quotes and decimal marks that are ambiguous in the whole input.
func (s *Scanner) checkObservations() error {
	has := func(fact Observation) bool { return s.getObservation(fact) != nil }
	if has(BareQuote) && has(QuotedField) {
		return s.Explain(BareQuote, func(text string) error {
			return diag.Contradict(fmt.Errorf("%s has a bare quote, but other fields are quoted", text),
				diag.Set("Quotes", string(NoQuotes), "to keep quotes as part of names"))
		})
	}
	for _, grouped := range []Observation{GroupedPoint, GroupedComma} {
		if !has(grouped) {
			continue
		}
		// Semicolons separate columns in locales whose decimal mark is a comma.
		dialect := s.getObservation(grouped).part.Dialect
		usesComma := has(DecimalComma) || dialect != nil && dialect.Separator == ';' && !has(DecimalPoint)
		if grouped == GroupedPoint && usesComma || grouped == GroupedComma && (!usesComma || has(DecimalPoint)) {
			return s.Explain(grouped, func(text string) error {
				return diag.Suggest(fmt.Errorf("ambiguous number %s: it has either a decimal mark or a thousands separator", text),
					PointDecimal.remedy(), CommaDecimal.remedy())
			})
		}
	}
	return nil
}
