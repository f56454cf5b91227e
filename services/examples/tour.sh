#!/usr/bin/env bash
# The tour of `make run`: a recorder, the example sensor and a few questions, on loopback.
# It keeps to a folder and a domain of its own, so a recorder that is already running sees none of it.
set -euo pipefail
program=$1 examples=$2

scratch=$(mktemp -d)
unset SQLBUS_CONFIG SQLBUS_INTERFACE SQLBUS_KEY_FILE
export SQLBUS_DIR=$scratch/state SQLBUS_DOMAIN=${SQLBUS_DOMAIN:-57}

started=()
finish() {
	for pid in "${started[@]}"; do
		kill "$pid" 2>/dev/null && wait "$pid" || true
	done
	rm -rf "$scratch"
}
trap finish EXIT

heading() { printf '\n\033[1m$ %s\033[0m\n' "$*" | if [[ -t 1 ]]; then cat; else sed 's/\x1b\[[01]m//g'; fi; }
sqlbus() {
	local words=("$@")
	[[ $1 == query ]] && words[1]="'$2'"
	heading sqlbus "${words[@]}"
	"$program" "$@"
}

heading sqlbus up
mkfifo "$scratch/output"
"$program" up >"$scratch/output" &
started=($!)
exec 3<"$scratch/output"
read -r ready <&3
echo "$ready"

heading "go run ./services/examples/sensor &"
"$examples/sensor" &
started=($! "${started[@]}")

sqlbus sub temperature --count 6
for _ in 1 2 3; do
	sleep 1
	sqlbus query 'SELECT probe, count(*) AS samples, round(avg(celsius), 2) AS mean FROM temperature WHERE _time > now(6) - INTERVAL 1 SECOND GROUP BY probe'
done
heading go run ./services/examples/client
"$examples/client"
sqlbus topics
sqlbus status

printf '\nThat was the tour. To keep what you record, run `%s up`.\n' "$program"
