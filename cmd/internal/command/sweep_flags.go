package command

import (
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/rank"
)

// maxDampings bounds a sweep, so that a mistyped range is rejected immediately.
const maxDampings = 1000

// parseDampings reads lists of numbers and FROM:TO:STEP ranges, and drops duplicates.
func parseDampings(items, files []string) (dampings []float64, err error) {
	for _, item := range items {
		values, err := parseRange(strings.TrimSpace(item), files)
		if err != nil {
			return nil, err
		}
		for _, value := range values {
			if !slices.Contains(dampings, value) {
				dampings = append(dampings, value)
			}
		}
	}
	if len(dampings) == 0 || len(dampings) > maxDampings {
		return nil, cli.Usagef("--damping gives %d values: expected 1 to %d", len(dampings), maxDampings)
	}
	return dampings, nil
}

// parseRange steps in exact decimals, so that 0.5:0.6:0.05 holds 0.55 and ends at 0.6.
func parseRange(item string, files []string) (values []float64, err error) {
	newError := func(expected string) error { return cli.Usagef("--damping %q: expected %s", item, expected) }
	var parts []*big.Rat
	for part := range strings.SplitSeq(item, ":") {
		x, err := strconv.ParseFloat(strings.TrimSpace(part), 64)
		exact, finite := new(big.Rat).SetString(strconv.FormatFloat(x, 'g', -1, 64))
		if err != nil || !finite {
			parts = nil
			break
		}
		parts = append(parts, exact)
	}
	if len(parts) == 1 {
		value, _ := parts[0].Float64()
		return []float64{value}, cli.CheckDamping(value, files)
	}
	if len(parts) != 3 {
		return nil, newError("a number or FROM:TO:STEP, such as 0.85 or 0.5:0.99:0.01")
	}
	current, to, step := parts[0], parts[1], parts[2]
	if step.Sign() <= 0 {
		return nil, newError("a step above 0")
	}
	if current.Cmp(to) > 0 {
		return nil, newError("FROM to be at most TO")
	}
	for ; current.Cmp(to) <= 0; current.Add(current, step) {
		value, _ := current.Float64()
		if model.CheckDamping(value) != nil {
			return nil, newError("values in [0, 1)")
		}
		values = append(values, value)
		if len(values) > maxDampings {
			return nil, newError("at most " + strconv.Itoa(maxDampings) + " values")
		}
	}
	return values, nil
}

// parseMethods reads the names of solvers, and drops duplicates.
func parseMethods(names []string) (methods []rank.Method, err error) {
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range names {
		method, err := rank.ParseMethod(strings.TrimSpace(name))
		if err != nil {
			return nil, cli.Usagef("--methods: %w", err)
		}
		if !slices.Contains(methods, method) {
			methods = append(methods, method)
		}
	}
	return methods, nil
}
