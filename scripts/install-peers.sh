#!/bin/sh
# Installs the Python peers of the benchmark from conda-forge.
#
#   scripts/install-peers.sh DIRECTORY
#
# Then pass -python DIRECTORY/bin/python to `go run ./bench/peers`.
set -eu
directory=${1:?usage: scripts/install-peers.sh DIRECTORY}
installer=$(command -v micromamba || command -v mamba || command -v conda) || {
	echo "install micromamba, mamba or conda first" >&2
	exit 1
}
"$installer" create --yes --prefix "$directory" --override-channels --channel conda-forge python=3.11 \
	scipy pyarrow python-graphblas python-igraph networkit networkx quantecon deeptime
echo "go run ./bench/peers -python $directory/bin/python FILE..."
