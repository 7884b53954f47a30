# shellcheck shell=dash
# Visits to a whole machine: known waits, a cgroup at its quota, and a
# process that is stuck on a frozen file system.
# shellcheck source=tests/vm/guest.sh
. ./guest.sh

echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/limited /sys/fs/cgroup/limited/inner
echo "10000 100000" >/sys/fs/cgroup/limited/cpu.max

modprobe loop
truncate -s 8M disk
losetup /dev/loop0 disk
mke2fs /dev/loop0 >/dev/null
mkdir frozen
mount -t ext4 /dev/loop0 frozen
truncate -s 4096 frozen/file
exec 4<>frozen/file

has_whole_stacks() {
	waiter five 0.3 >/dev/null
	stacklog export --store /out/store --format folded --event wait | grep -q '_start.*in_sleep'
}

start_agent store stacklogd --wait-frequency 20 --flush-interval 500ms
busy_as warm 0.1
wait_until has_whole_stacks
run_as five /usr/local/bin/waiter five 4 >/out/five
(
	echo 0 >/sys/fs/cgroup/limited/inner/cgroup.procs
	busy_as limited 0.4
)
grep throttled_usec /sys/fs/cgroup/limited/cpu.stat >/out/throttled

fsfreeze --freeze frozen
ln -s /usr/local/bin/waiter stuck
./stuck stuck 0 <&4 >ready &
wait_until [ -s ready ]
run_as beside /usr/local/bin/waiter five 3 >/dev/null
echo $(($(date +%s) - 1)) >/out/while_stuck
fsfreeze --unfreeze frozen
stop_agent
