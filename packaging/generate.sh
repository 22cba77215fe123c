#!/bin/sh
# Writes the completions, manual pages and job schema into the folder $1. svc itself makes all of them.
set -eu
out=$1
mkdir -p "$out/completions" "$out/man"
CGO_ENABLED=0 go build -trimpath -o "$out/svc" ./cmd/svc
for shell in bash zsh fish; do
	"$out/svc" completion $shell >"$out/completions/svc.$shell"
done
for section in 1 5; do
	"$out/svc" manual $section >"$out/man/svc.$section"
	gzip -9fn "$out/man/svc.$section"
done
"$out/svc" schema >"$out/job.schema.json"
