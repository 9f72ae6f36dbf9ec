#!/bin/sh
# Runs its arguments, inside fresh namespaces, with a private home and no way to resolve a name.
set -eu
ip link set lo up
mount -t tmpfs none /run
mount -t tmpfs none /dev/shm
mkdir /run/home /run/tmp /run/sshd

# sshd finds a home in /etc/passwd, and Ray skips its cloud metadata probe if this file is there.
awk -F: -v OFS=: '$3 == 0 { $6 = "/run/home"; $7 = "/bin/bash" } 1' /etc/passwd >/run/passwd
mount --bind /run/passwd /etc/passwd
echo '{}' >/run/home/ray_bootstrap_config.yaml
printf 'passwd: files\ngroup: files\nshadow: files\nhosts: files\n' >/run/nsswitch.conf
mount --bind /run/nsswitch.conf /etc/nsswitch.conf

# Without exec, because this shell is process 1, and reaps the orphans.
"$@"
