#!/usr/bin/env bash
# Installs or upgrades edgegait as a service: sudo firmware_scripts/install.sh [--no-faces] [WHEEL]
# Running it again is safe. The roster and the settings are never touched.
set -euo pipefail
umask 022
here=$(cd "$(dirname "$0")" && pwd)
faces=yes
[ "${1:-}" != --no-faces ] || { faces=no && shift; }
origin=${1:-$(dirname "$here")}
home=/opt/edgegait

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

[ "$(id -u)" = 0 ] || fail 'run it with sudo'
[ $# -le 1 ] || fail 'usage: install.sh [--no-faces] [WHEEL]'
[ -e "$origin" ] || fail "$origin does not exist"
[ "$(dpkg --print-architecture)" != armhf ] || fail 'edgegait needs a 64-bit system'
packages=(python3-venv)
case $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release) in
bookworm) board=bookworm ;;
trixie) board=trixie ;;
jammy) board=jetpack6 packages+=(gstreamer1.0-tools gstreamer1.0-plugins-base) ;;
*) fail 'it knows Raspberry Pi OS Bookworm and Trixie, and JetPack 6' ;;
esac
[ ! -e /etc/rpi-issue ] || packages+=(python3-picamera2)
if [ "$(dpkg-query --show --showformat '${db:Status-Status}\n' "${packages[@]}" 2>&1 | sort -u)" != installed ]; then
    apt-get update -qq
    apt-get install -y -qq --no-install-recommends "${packages[@]}"
fi

id edgegait >/dev/null 2>&1 ||
    useradd --system --user-group --groups video --home-dir /var/lib/edgegait --shell /usr/sbin/nologin edgegait
# A Jetson's GPU belongs to the group render.
! getent group render >/dev/null || usermod --append --groups render edgegait
install -d -m 700 -o edgegait -g edgegait /var/lib/edgegait

# The new version is built beside the one in use, so that a failure leaves a working door.
mkdir -p $home
[ "$(readlink $home/current || true)" = one ] && next=two || next=one
rm -rf "${home:?}/$next"
# A Pi needs the system's picamera2. On JetPack, pip would let the system's packages break the build.
if [ $board = jetpack6 ]; then
    python3 -m venv "$home/$next"
else
    python3 -m venv --system-site-packages "$home/$next"
fi
"$home/$next/bin/python" -m pip install --quiet --no-cache-dir \
    --constraint "$here/constraints/$board.txt" "$(realpath "$origin")[setup]"
"$home/$next/bin/python" -c 'import edgegait; edgegait.GaitModel.load()'
ln -sfn "$next" $home/next
mv -T $home/next $home/current

install -m 755 "$here/edgegait" /usr/local/bin/edgegait
install -m 755 "$here/take-bundle.sh" "$here/uninstall.sh" $home/
install -D -m 644 -t /etc/systemd/system "$here/edgegait.service" "$here/edgegait-bundle.service"
install -D -m 644 -t /etc/systemd "$here/journald@edgegait.conf"
if [ $faces = yes ] && [ ! -e /var/lib/edgegait/faces/manifest.toml ]; then
    /usr/local/bin/edgegait --data-dir /var/lib/edgegait models fetch ||
        echo 'Going on with gait alone. To add faces later, run: sudo edgegait models fetch' >&2
fi
systemctl enable --quiet edgegait.service edgegait-bundle.service
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    systemctl restart --no-block edgegait-bundle.service edgegait.service
fi
echo 'Installed. Settings go in /var/lib/edgegait/config.toml; check them with: sudo edgegait doctor'
