# shellcheck shell=dash source=tests/vm/guest.sh
# Everything that test_losses.py looks at, in one boot.
. ./guest.sh

# record_as NAME ARGUMENT...: records into /out/NAME.
record_as() {
	local name="$1"

	shift
	stacklog record --store "/out/$name" "$@" 2>"/out/$name.log"
}

timer_interrupts() {
	awk '$1 == "LOC:" { print $3 }' /proc/interrupts
}

# count_interrupts NAME: keeps how often the timer fires on the CPU that has nothing to do.
count_interrupts() {
	local before

	before=$(timer_interrupts)
	sleep 2
	echo $(($(timer_interrupts) - before)) >"/out/$1.interrupts"
}

taskset -p 1 $$ >/dev/null
record_as command_4999 --frequency 4999 -- sleep 2

# A lower limit, of 25 interrupts between ticks, is reached sooner and at any frequency.
sysctl -qw kernel.perf_event_max_sample_rate=6250
record_as command_49 --frequency 49 -- sleep 2
record_as command_999 --frequency 999 -- sleep 1
start_agent machine stacklogd --frequency 1999 --unwind fp
settle
count_interrupts tended
kill -STOP "$agent"
count_interrupts untended
kill -CONT "$agent"
stop_agent

sysctl -qw kernel.perf_event_max_sample_rate=1
taskset 2 busy &
outsider=$!
record_as beside --frequency 999 -- sleep 2
kill $outsider
record_as throttled --frequency 999 -- busy 0.5
sysctl -qw kernel.perf_event_max_sample_rate=100000

taskset -p 3 $$ >/dev/null
modprobe loop
truncate -s 32M disk
losetup /dev/loop0 disk
mke2fs /dev/loop0 >/dev/null
mkdir /out/stalled
mount -t ext4 /dev/loop0 /out/stalled

# The program that starts during the stall needs the agent to read its file.
cp /usr/local/bin/busy /tmp/newcomer
start_agent stalled stacklogd --frequency 499 --flush-interval 100ms --segment 1s \
	--pid $$ --descendants
busy 0.2
settle
fsfreeze --freeze /out/stalled
sleep 1
/tmp/newcomer &
newcomer=$!
sleep 5
cat "/proc/$agent"/task/*/wchan >/out/waits
kill $newcomer
fsfreeze --unfreeze /out/stalled
stop_agent
