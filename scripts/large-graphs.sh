#!/bin/bash
# Reproduces the large-graph figures in docs/performance.md. It needs GNU time, with
# surfer (and for mpi, surfer-mpi and Open MPI) on the PATH, and writes to the current
# directory. Tolerances are 5e-10 in total variation, which is 1e-9 in L1.
#
#   large-graphs.sh memory GRAPH            no limit against 400 MiB
#   large-graphs.sh stored GRAPH            size, and ranking from text against the stored file
#   large-graphs.sh reorder ORDERED HASHED  ordered ids against hashed ids, after convert
#   large-graphs.sh formats PLAIN OTHER...  a text file against its other encodings
#   large-graphs.sh threads GRAPH           one thread against two, by phase
#   large-graphs.sh mpi GRAPH               two threads against two one-thread processes
#   large-graphs.sh huge [NODES]            generate, store and rank the domain shape; needs 50 GB of disk
set -euo pipefail

# measure_command COMMAND...: prints wall seconds, peak MiB, and the seconds to load, solve and write.
measure_command() {
	env time -o time.txt -f '%e %M' "$@" --tol 5e-10 --quiet --report report.json >/dev/null
	awk 'NR == 1 { printf "%s %d", $1, $2 / 1024 + 1 } /"(load|solve|write)":/ { printf " %.4f", $2 } END { print "" }' time.txt report.json
}

# compare_commands 'A' 'B': runs two commands interleaved, and prints the medians of each and of B ÷ A.
compare_commands() {
	local round column
	for ((round = 0; round < ${ROUNDS:-5}; round++)); do
		# shellcheck disable=SC2086 # each is a command line
		echo "$(measure_command $1) $(measure_command $2)"
	done | awk '{ printf "%s", $0; for (i = 1; i <= 5; i++) printf " %g", $(i + 5) / ($i + 1e-9); print "" }' >rounds.txt
	printf 'A: %s\nB: %s\n\twall s\tpeak MiB\tload s\tsolve s\twrite s' "$1" "$2"
	for column in {1..15}; do
		case $column in 1) printf '\nA' ;; 6) printf '\nB' ;; 11) printf '\nB/A' ;; esac
		cut -d' ' -f$column rounds.txt | sort -g | awk '{ x[NR] = $1 } END { printf "\t%.3g", x[int((NR + 1) / 2)] }'
	done
	echo
}

case ${1:-} in
memory)
	compare_commands "surfer rank $2 -o unlimited.tsv" "surfer rank $2 -o limited.tsv --memory 400MiB"
	echo "highest peak under the limit: $(cut -d' ' -f7 rounds.txt | sort -g | tail -1) MiB"
	cmp unlimited.tsv limited.tsv && echo "the scores are identical"
	;;
stored)
	surfer convert "$2" -o graph.surf --quiet --report report.json
	awk -v bytes="$(wc -c <graph.surf)" '/"edges":/ { printf "%d bytes, %.2f an edge\n", bytes, bytes / $2 }' report.json
	compare_commands "surfer rank $2 --top 100" "surfer rank graph.surf --top 100"
	;;
reorder)
	surfer convert "$2" -o ordered.surf --quiet
	env time -f 'convert: %e s, peak %M KiB' surfer convert "$3" -o reordered.surf --quiet
	compare_commands "surfer rank ordered.surf --top 100" "surfer rank reordered.surf --top 100"
	;;
formats)
	for other in "${@:3}"; do
		compare_commands "surfer rank $2 --top 100" "surfer rank $other --top 100"
	done
	;;
threads)
	compare_commands "surfer rank $2 --threads 1" "surfer rank $2 --threads 2"
	echo "the serial fraction of a phase is 2 × B/A − 1"
	;;
mpi)
	surfer convert "$2" -o graph.surf --quiet
	compare_commands "surfer rank graph.surf --top 100 --threads 2" \
		"mpirun -n 2 --mca btl self,${TRANSPORT:-vader} --mca btl_tcp_if_include 127.0.0.0/8 surfer-mpi rank graph.surf --top 100 --threads 1"
	grep -E '"(exchange_bytes|iterations)"' report.json
	;;
huge)
	time_command() { env time -f "$2: %e s, user %U s, system %S s, peak %M KiB" "$@"; }
	time_command surfer generate domain --nodes "${2:-121000000}" --seed 11 | time_command surfer convert - --dense-ids -o huge.surf --memory 8GiB
	wc -c huge.surf
	time_command surfer rank huge.surf --top 100 --tol 5e-10 --memory 16GiB --report huge.json -o huge.tsv
	;;
*)
	sed -n '2,12s/^# \?//p' "$0" >&2
	exit 2
	;;
esac
