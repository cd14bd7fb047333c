# Debian packages of another architecture, through a private apt state: the sources and
# architectures of the machine this runs on are left alone. To be sourced, with $arch set.
#
#   GUEST_CACHE    downloads and images (default: ~/.cache/perfsym-guests);
#                  delete it to pick up newer packages
#   DEBIAN_MIRROR  archive URL (default: the Debian archive that apt already uses)
# shellcheck shell=bash disable=SC2154

die() { echo "${0##*/}: $*" >&2; exit 125; }

cache=$(realpath -m "${GUEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/perfsym-guests}")
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

# Runs at the same time share the cache.
lock_cache() {
	mkdir -p "$cache"
	exec {cache_lock}>"$cache/$arch.lock"
	flock "$cache_lock"
}
unlock_cache() { exec {cache_lock}>&-; }

# use_apt SUITE: set $aptopt to a private apt state for SUITE and $arch.
use_apt() {
	local d=$cache/$1-$arch/apt mirror=${DEBIAN_MIRROR:-}
	aptopt=(-qq -o DPkg::Lock::Timeout=600 -o APT::Sandbox::User="$(id -un)"
		-o APT::Architecture="$arch" -o APT::Architectures="$arch"
		-o Dir::State="$d" -o Dir::State::Lists="$d/lists"
		-o Dir::State::status="$d/status" -o Dir::Cache="$d"
		-o Dir::Etc::SourceList="$d/sources.list" -o Dir::Etc::SourceParts="$d/none")
	[ -e "$d/ready" ] && return
	# shellcheck disable=SC2016  # $(REPO_URI) is apt's syntax
	[ -n "$mirror" ] || mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	[ -n "$mirror" ] || die "apt knows no Debian archive: run apt-get update or set DEBIAN_MIRROR"
	mkdir -p "$d"/{lists/partial,archives/partial,none}
	: >"$d/status"
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >"$d/sources.list"
	apt-get "${aptopt[@]}" --error-on=any update
	touch "$d/ready"
}

# skeleton DIR: an empty root with a merged /usr.
skeleton() {
	local d
	for d in bin sbin lib lib64; do
		mkdir -p "$1/usr/$d"
		ln -sfn "usr/$d" "$1/$d"
	done
}

# unpack DIR DEB...
unpack() {
	local dir=$1 deb
	shift
	for deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -xC "$dir" --keep-directory-symlink \
			--no-same-owner --exclude=./usr/share/{doc,man,locale} --exclude=gconv
	done
}

# stage SUITE DIR PACKAGE...: unpack the packages and all that they depend on. The .deb files stay
# in $tmp/debs.
stage() {
	local dir=$2
	use_apt "$1"
	shift 2
	mkdir -p "$tmp/debs/partial"
	apt-get "${aptopt[@]}" -o Dir::Cache::Archives="$tmp/debs" install -y --download-only \
		--no-install-recommends "$@"
	skeleton "$dir"
	unpack "$dir" "$tmp"/debs/*.deb
	# An absolute link means that tree, not this machine.
	find "$dir" -lname '/*' | while read -r link; do
		ln -sfnr "$dir$(readlink "$link")" "$link"
	done
}

# copy_needed PROGRAM FROM TO: copy the libraries that it links to from one root to another.
copy_needed() {
	local lib from to
	for lib in $(readelf -d "$1" 2>/dev/null | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
		from=$(find "$2/usr/lib" -maxdepth 3 -name "$lib" -print -quit)
		to=$3${from#"$2"}
		if [ -n "$from" ] && [ ! -e "$to" ] && [ ! -L "$to" ]; then
			install -D "$from" "$to"
			copy_needed "$to" "$2" "$3"
		fi
	done
}
