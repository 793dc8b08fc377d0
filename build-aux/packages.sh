# shellcheck shell=bash
# Installs the Debian or Ubuntu packages whose contents are missing. Sourced by quickstart and .ci.
# What is looked for is the tool itself, so that a cluster's own MPI or HDF5 counts.

needed_packages=()
liked_packages=()
installed_packages=no

# need PACKAGE PROBE...: PACKAGE is required unless the command PROBE succeeds.
need() { "${@:2}" &>/dev/null || needed_packages+=("$1"); }

# like PACKAGE PROBE...: the same, but we can do without.
like() { "${@:2}" &>/dev/null || liked_packages+=("$1"); }

can_install() {
    command -v apt-get >/dev/null || return 1
    [[ $EUID -eq 0 ]] || sudo -n true &>/dev/null || { [[ -t 0 ]] && sudo -v 2>/dev/null; }
}

apt_get() {
    local as_root=()
    [[ $EUID -eq 0 ]] || as_root=(sudo)
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
}

# apt waits for another's installation, but not for its update, so callers take turns.
update_and_install() {
    flock 9 || true
    # One unreachable source fails the update, though the others may serve.
    apt_get update || true
    apt_get install -y --no-install-recommends "$@" 9<&-
} 9</var/lib/dpkg

# Fails if a needed package is missing and cannot be installed.
install_packages() {
    local needed=("${needed_packages[@]}") all=("${needed_packages[@]}" "${liked_packages[@]}")
    needed_packages=() liked_packages=()
    [[ ${#all[@]} -gt 0 ]] || return 0
    if can_install; then
        echo "Installing ${all[*]}"
        if update_and_install "${all[@]}"; then
            # shellcheck disable=SC2034 # quickstart reads it
            installed_packages=yes
            return 0
        fi
    fi
    if [[ ${#needed[@]} -eq 0 ]]; then
        echo "Going on without these optional packages: ${all[*]}" >&2
        return 0
    fi
    cat >&2 <<END
Missing, by their Debian names: ${needed[*]}
They could not be installed, which takes apt-get and root. Load or install them, as with
    sudo apt-get install ${all[*]}
and run this again.
END
    return 1
}
