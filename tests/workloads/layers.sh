# shellcheck shell=dash
# Mounts the file systems of tests/e2e/layers.py, from layers.img. Needs a mount namespace of its own.
mkdir disk scratch
mount -t btrfs -o loop,ro layers.img disk
mount -t tmpfs none scratch

# overlay NAME LOWERDIR
overlay() {
	mkdir "$1" "scratch/$1.upper" "scratch/$1.work"
	mount -t overlay none "$1" \
		-o "metacopy=on,lowerdir=$2,upperdir=scratch/$1.upper,workdir=scratch/$1.work"
}

# Linux 6.5 added layers that hold only data.
[ "$(uname -r | cut -d. -f1,2)" = 6.1 ] || overlay data_only disk/redirects::disk/blobs
overlay metacopy disk/metadata:disk/data
overlay touched disk/touched
overlay inner disk/nested
overlay nested inner
overlay merged_twins disk/three:disk/four
touch touched/touched nested/nested
