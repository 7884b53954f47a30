#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process: runs /script, then hands /out to the host as a tar archive on the disk.

/bin/busybox --install -s /bin
export PATH=/usr/local/bin:/bin
mkdir -p /dev /etc /out /proc /run /sys /tmp /work
chmod 755 /
chmod 1777 /tmp
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t cgroup2 cgroup /sys/fs/cgroup
mount -t securityfs security /sys/kernel/security
hostname guest
modprobe -qa virtio_pci virtio_blk

cd /work || exit
exec 3>/dev/ttyS1
stty -onlcr <&3
sh /script </dev/null >&3 2>&3 3>&-
echo $? >/out/.status
# Setting the terminal's modes waits until its output has been sent.
stty -onlcr <&3
tar -cf /dev/vda -C /out .
sync
poweroff -f
