#!/bin/bash
# Builds release archives of the current commit in dist/, with their checksums.
#
#   scripts/release.sh [OS/ARCH...]
#
# The default is Linux, macOS and Windows, each on amd64 and arm64. The version is
# the one that Go stamps into the binary, so tag the commit first: git tag v1.2.3
set -euo pipefail
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- {linux,darwin,windows}/{amd64,arm64}

if [ -n "$(git status --porcelain)" ]; then
	echo "commit or remove your changes first: a release must match its version" >&2
	exit 1
fi

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p dist
archives=()

for target; do
	export GOOS=${target%/*} GOARCH=${target#*/} CGO_ENABLED=0
	directory=$stage/build
	mkdir "$directory"
	commands=(./cmd/surfer)
	if [ "$GOOS" = linux ] && [ -d cmd/surfer-mpi ]; then
		commands+=(./cmd/surfer-mpi)
	fi
	go build -trimpath -buildvcs=true -ldflags='-s -w' -o "$directory/" "${commands[@]}"
	version=$(go version -m "$directory/surfer$(go env GOEXE)" | awk '$1 == "mod" { print $3 }')
	git ls-files -z '*.md' 'LICENSE*' docs 'examples/*.tsv' examples/crawl | xargs -0 tar -cf - | tar -xf - -C "$directory"

	name=surfer-$version-$GOOS-$GOARCH
	mv "$directory" "$stage/$name"
	if [ "$GOOS" = windows ]; then
		archives+=("$name.zip")
		rm -f "dist/$name.zip"
		(cd "$stage" && zip -qr "$OLDPWD/dist/$name.zip" "$name")
	else
		archives+=("$name.tar.gz")
		tar -czf "dist/$name.tar.gz" -C "$stage" "$name"
	fi
	echo "dist/${archives[${#archives[@]} - 1]}"
done

cd dist
if command -v sha256sum >/dev/null; then
	sha256sum "${archives[@]}"
else
	shasum -a 256 "${archives[@]}"
fi >"surfer-$version.sha256"
