#!/bin/sh
# Installs or upgrades bayguard from the bundle around this script, or removes it. Run it as root.
#   install.sh [--remove]
# ROOT=/path does the same under that folder, for a trial, and starts nothing.
set -eu
umask 022
bundle=$(cd "$(dirname "$0")" && pwd)
root=${ROOT:-}
home=$root/opt/bayguard
config=$root/etc/bayguard/bayguard.toml
unit=$root/etc/systemd/system/bayguard.service
python=${PYTHON:-python3}
SETTLE_S=10 # twice the unit's watchdog

fail() { echo "$1" >&2 && exit "${2:-1}"; }
live() { [ -z "$root" ] && [ -d /run/systemd/system ]; }
control() { if live; then systemctl --quiet "$@"; fi; }
fact() { systemctl show --value --property "$1" bayguard; }
running() { live && case $(fact ActiveState) in inactive | failed) false ;; esac; }
folder() { [ -d "$2" ] || install -d -m "$1" "$2"; }
link() { [ "$(readlink "$2")" = "$1" ] || { ln -sfn "$1" "$2.new" && mv -T "$2.new" "$2"; }; }

activate() {
    link "$1" "$home/current"
    if ! cmp -s "$home/current/bayguard.service" "$unit"; then
        install -D -m 644 "$home/current/bayguard.service" "$unit"
        control daemon-reload
    fi
}

# Whether it starts, and is still that same process after a while.
restart() {
    control restart bayguard || return
    started=$(fact InvocationID) && sleep $SETTLE_S
    [ "$(fact ActiveState) $(fact InvocationID)" = "active $started" ]
}

case ${1:-} in
"") ;;
--remove)
    if [ -e "$unit" ]; then control disable --now bayguard; fi
    rm -rf "$home" "$unit" "$root/usr/local/bin/bayguard" "${unit%/*}"/*.wants/bayguard.service
    control daemon-reload
    echo "Removed. /etc/bayguard, /var/lib/bayguard and the user bayguard are kept."
    exit
    ;;
*) fail "usage: $0 [--remove]" 2 ;;
esac

[ -n "$root" ] || [ "$(id -u)" = 0 ] || fail "Run this as root." 2
here="$(uname -m) $("$python" -c 'import sys; print("%d.%d" % sys.version_info[:2])')"
[ "$here" = "$(cat "$bundle/target")" ] ||
    fail "This bundle is for $(cat "$bundle/target"), and this machine and its Python are $here." 2
[ ! -e "$home/pyvenv.cfg" ] || fail "$home was made by hand. Run this with --remove first." 2

release=releases/$(cat "$bundle/requirements.txt" "$bundle/bayguard.service" | sha256sum | cut -c 1-12)
before=$(readlink "$home/current" || true)
if [ ! -e "$home/$release/bayguard.service" ]; then
    rm -rf "${home:?}/$release"
    "$python" -m venv --without-pip "$home/$release"
    "$home/$release/bin/python" -I "$(echo "$bundle"/wheels/pip-*.whl)/pip" --isolated install --quiet \
        --no-cache-dir --no-index --find-links "$bundle/wheels" --require-hashes -r "$bundle/requirements.txt"
    cp "$bundle/licences.csv" "$home/$release/"
    "$home/$release/bin/bayguard" models check >/dev/null || fail "Its models fail on this processor."
    sync -f "$home"
    cp "$bundle/bayguard.service" "$home/$release/" # last: it marks the release as whole
fi

folder 755 "$root/etc/bayguard"
folder 700 "$root/etc/bayguard/secrets"
folder 755 "$root/usr/local/bin"
[ "$before" = "$release" ] || systemd-sysusers ${root:+"--root=$root"} "$bundle/bayguard.sysusers"
if [ ! -d "$root/var/lib/bayguard" ]; then
    folder 700 "$root/var/lib/bayguard"
    [ -n "$root" ] || chown bayguard: /var/lib/bayguard
fi
[ -e "$config" ] || "$home/$release/bin/bayguard" init "$config"

if [ "$before" != "$release" ] && running; then
    "$home/$release/bin/bayguard" check --config "$config" >/dev/null ||
        fail "The new version does not pass with $config, so the old one goes on."
    activate "$release"
    if ! restart; then
        activate "$before"
        restart || fail "Neither the new version nor the old one runs: see journalctl -u bayguard"
        fail "The new version did not stay up, so the old one is back: see journalctl -u bayguard"
    fi
fi
activate "$release"
link current/bin "$home/bin"
link "$home/bin/bayguard" "$root/usr/local/bin/bayguard"

if [ "$before" = "$release" ]; then
    echo "This version is installed already."
else
    for old in "$home"/releases/*; do
        case $old in "$home/$release" | "$home/$before") ;; *) rm -rf "$old" ;; esac
    done
    echo "Installed bayguard $("$home/bin/bayguard" --version)."
    running || echo "Edit $config, and then: systemctl enable --now bayguard"
fi
