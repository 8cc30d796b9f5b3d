#!/bin/busybox sh
# The first process of the emulated machine. It runs /job, and prints its status for the host.
# shellcheck shell=sh
/bin/busybox mkdir -p /applets
/bin/busybox --install -s /applets
export PATH=/usr/bin:/bin:/usr/sbin:/sbin:/applets HOME=/tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
ln -s /proc/self/fd /dev/fd
chmod 1777 /tmp
ip link set lo up
echo '127.0.0.1 localhost' >/etc/hosts
cp /usr/share/base-passwd/passwd.master /etc/passwd

{
  sh /job </dev/null 2>&1
  echo "job status: $?"
} | cat
poweroff -f
