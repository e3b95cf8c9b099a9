#!/bin/sh
# Joins the fleet whose bundle lies on the boot partition, and then erases it: anyone can read that.
set -eu
for bundle in /boot/firmware/edgegait.json /boot/edgegait.json; do
    [ -f $bundle ] || continue
    copy=$(mktemp)
    trap 'rm -f "$copy"' EXIT
    cat $bundle >"$copy"
    chown edgegait "$copy"
    if ! refusal=$(/usr/local/bin/edgegait join "$copy" 2>&1); then
        echo "$refusal" | tee "${bundle%.json}-error.txt" >&2
        exit 1
    fi
    shred --remove $bundle
    rm -f "$copy" "${bundle%.json}-error.txt"
done
