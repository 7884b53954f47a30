# shellcheck shell=dash source=tests/vm/guest.sh
# Everything that test_machine.py looks at, in one boot.
. ./guest.sh

now=$(date +%s) year=$((365 * 24 * 3600))
echo "$now" >/out/now
export PYTHONHOME="$PWD" PYTHONPATH="$PWD/encodings.zip"

both_cpus_tick() {
	[ "$(grep -c perf_swevent_hrtimer /proc/timer_list)" = 2 ]
}

start_agent machine stacklogd --frequency 99 --segment 3s
modprobe -a overlay loop
echo 0 >/sys/devices/system/cpu/cpu1/online
busy_as one_cpu 0.2
echo 1 >/sys/devices/system/cpu/cpu1/online

mkdir lower upper scratch merged
cp /usr/local/bin/busy lower/low
mount -t overlay overlay -o lowerdir=lower,upperdir=upper,workdir=scratch merged
cp /usr/local/bin/busy merged/up
merged/low 0.1
merged/up 0.1
python3 -S spin.py 0.1
# The agent looks for new modules and CPUs every two seconds, and may need two looks for a CPU.
sleep 2
wait_until both_cpus_tick
settle

busy_as plain 0.8
run_as in_lower "$PWD/merged/low" 0.2
run_as in_upper "$PWD/merged/up" 0.2
run_as interpreted /usr/local/bin/python3 -S spin.py 0.3
ln -s /usr/local/bin/busy /tmp/returned
taskset 2 /tmp/returned 0.2
late_bpf 0.2
echo 2 >/proc/sys/vm/nr_hugepages
moved_library pieces
seq 1000 | sed 's|^|merged/|' | xargs touch

# A kernel thread does a loop device's copying.
truncate -s 16M disk
losetup /dev/loop0 disk
dd if=/dev/zero of=/dev/loop0 bs=1M count=16 conv=fsync 2>/dev/null

# Samples are dated as they are drained, so each step waits for a drain.
step_clock() {
	sleep 0.7
	settle
	date -s "@$1" >/dev/null
	sleep 0.7
	settle
}
step_clock $((now + year))
busy_as ahead 0.2
stop_agent
cp -r /out/machine /out/later

# A restart and short segments give retention many chances to go wrong.
sysctl -qw kernel.kptr_restrict=2
start_agent later stacklogd --frequency 599 --segment 500ms --flush-interval 500ms
busy_as warming 0.1
step_clock $((now - year))
busy_as behind 0.2
step_clock $((now + 7200))
busy_as after 0.2
dd if=/dev/urandom of=/dev/null bs=1M count=2 2>/dev/null
sysctl -qw kernel.perf_event_max_sample_rate=1
busy_as throttled 0.5
stop_agent

mount -t tmpfs none /sys/kernel/btf
refuses no_btf
umount /sys/kernel/btf

# Last, because only a reboot undoes it.
echo confidentiality >/sys/kernel/security/lockdown
refuses lockdown
