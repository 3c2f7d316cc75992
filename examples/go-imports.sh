#!/bin/sh
# Writes the import graph of Go's standard library, without its internal and
# vendored packages:
#
#   examples/go-imports.sh > examples/go-imports.tsv
set -eu
export GOOS=linux GOARCH=amd64 CGO_ENABLED=0 LC_ALL=C
echo "# Each package of the $(go env GOVERSION) standard library, and a package that it imports."
printf 'source\ttarget\n'
go list -f '{{range .Imports}}{{printf "%s\t%s\n" $.ImportPath .}}{{end}}' std | grep -Ev 'internal|vendor/' | sort
