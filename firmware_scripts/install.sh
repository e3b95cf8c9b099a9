#!/usr/bin/env bash
# Installs or upgrades edgegait as a service: sudo firmware_scripts/install.sh [WHEEL]
# Running it again is safe. The roster and the settings are never touched.
set -euo pipefail
umask 022
here=$(cd "$(dirname "$0")" && pwd)
origin=${1:-$(dirname "$here")}
home=/opt/edgegait

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

[ "$(id -u)" = 0 ] || fail 'run it with sudo'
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
install -d -m 700 -o edgegait -g edgegait /var/lib/edgegait

# The new version is built beside the one in use, so that a failure leaves a working door.
mkdir -p $home
[ "$(readlink $home/current || true)" = one ] && next=two || next=one
rm -rf "${home:?}/$next"
python3 -m venv --system-site-packages --without-pip "$home/$next"
pip=$(echo /usr/share/python-wheels/pip-*.whl)/pip
"$home/$next/bin/python" "$pip" install --quiet --no-cache-dir \
    --constraint "$here/constraints/$board.txt" "$(realpath "$origin")[setup]"
"$home/$next/bin/python" -c 'import edgegait; edgegait.GaitModel.load()'
ln -sfn "$next" $home/next
mv -T $home/next $home/current

install -m 755 "$here/edgegait" /usr/local/bin/edgegait
install -m 755 "$here/take-bundle.sh" "$here/uninstall.sh" $home/
install -D -m 644 -t /etc/systemd/system "$here/edgegait.service" "$here/edgegait-bundle.service"
install -D -m 644 -t /etc/systemd "$here/journald@edgegait.conf"
systemctl enable --quiet edgegait.service edgegait-bundle.service
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    systemctl restart --no-block edgegait-bundle.service edgegait.service
fi
echo 'Installed. Settings go in /var/lib/edgegait/config.toml; check them with: sudo edgegait doctor'
