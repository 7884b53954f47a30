# shellcheck shell=dash
# What the guests' scripts share.
set -e

wait_until() {
	local tries=1200

	until "$@"; do
		tries=$((tries - 1))
		[ $tries != 0 ] || { echo "waited in vain for: $*" && cat /out/*.log && exit 1; }
		usleep 100000
	done
}

is_ready_or_gone() {
	local line

	while read -r line; do
		case $line in *'recording to'*) return ;; esac
	done <"/out/$1.log"
	[ ! -d "/proc/$agent" ]
}

# start_agent NAME COMMAND...: records the whole machine into /out/NAME, and logs to /out/NAME.log.
start_agent() {
	local name="$1"

	shift
	: >"/out/$name.log"
	"$@" --store "/out/$name" 2>>"/out/$name.log" &
	agent=$!
	wait_until is_ready_or_gone "$name"
}

stop_agent() {
	kill "$agent"
	wait "$agent"
}

has_read_its_files() {
	local children child name state

	read -r children <"/proc/$agent/task/$agent/children" || true
	for child in $children; do
		read -r name 2>/dev/null <"/proc/$child/comm" || return 1
		# These stay. A helper that is still being loaded has no name of its own yet.
		case $name in
		stacklogd-debug | stacklogd-jit-? | stacklogd-scrip) ;;
		*) return 1 ;;
		esac
	done
	read -r _ _ state _ <"/proc/$agent/stat"
	[ "$state" = S ]
}

# Emulated on a loaded host, the agent can take longer over a file than a sample waits for it.
settle() {
	wait_until has_read_its_files
	wait_until has_read_its_files
}

# run_as COMM PROGRAM ARGUMENT...: a link gives the program another process name.
run_as() {
	local link="/tmp/$1"

	ln -sf "$2" "$link"
	shift 2
	"$link" "$@"
}

busy_as() {
	run_as "$1" /usr/local/bin/busy "$2"
}

# refuses NAME: keeps the message and the exit status of a recording that must not start.
refuses() {
	local status=0

	stacklog record --store "/out/$1" --duration 1 2>"/out/$1.log" || status=$?
	echo $status >"/out/$1.status"
}
