# shellcheck shell=dash source=tests/vm/guest.sh
# Everything that test_oom.py looks at, in one boot.
. ./guest.sh

echo +memory >/sys/fs/cgroup/cgroup.subtree_control
echo madvise >/sys/kernel/mm/transparent_hugepage/enabled
mkdir /sys/fs/cgroup/limited
echo 100M >/sys/fs/cgroup/limited/memory.max

start_agent store stacklogd
grow shares 10
settle
for way in huge populated reused forked; do
	run_as "$way" /usr/local/bin/grow "$way" 32
done
ln -s /usr/local/bin/grow /tmp/victim
sh -c 'echo $$ >/sys/fs/cgroup/limited/cgroup.procs; exec /tmp/victim leak' || true
cp /sys/fs/cgroup/limited/memory.events /out/
stop_agent

stacklog record --store /out/faults --event page-faults --period 20 -- grow reused 8 2>/dev/null
