#!/usr/bin/env bash
# Removes edgegait: sudo /opt/edgegait/uninstall.sh [--purge]
# The roster, the settings and their owner stay, unless --purge is given.
set -euo pipefail

if [ "$(id -u)" != 0 ] || [[ ! $* =~ ^(--purge)?$ ]]; then
    echo 'usage: sudo uninstall.sh [--purge]' >&2
    exit 2
fi
for unit in edgegait.service edgegait-bundle.service; do
    if [ -e /etc/systemd/system/$unit ]; then
        [ ! -d /run/systemd/system ] || systemctl stop $unit
        systemctl disable --quiet $unit
        rm /etc/systemd/system/$unit
    fi
done
[ ! -d /run/systemd/system ] || systemctl daemon-reload
rm -rf /opt/edgegait /usr/local/bin/edgegait /etc/systemd/journald@edgegait.conf
if [ $# = 0 ]; then
    echo 'Removed. The roster and the settings are still in /var/lib/edgegait.'
    exit
fi
rm -rf /var/lib/edgegait
! id edgegait >/dev/null 2>&1 || userdel edgegait
echo 'Removed, with the roster and the settings.'
