#!/usr/bin/env bash
# Builds the archive and the .deb for Linux into target/packages, and with the argument "windows" the zip file too.
# Needs python3 and dpkg-deb, and for Windows MinGW's gcc. With BINARY set, it packs that build instead of making one.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

fail() { echo "$1" >&2 && exit 1; }

# Zig's linker can aim at an older glibc than this machine has.
oldest_glibc=2.17
linux=x86_64-unknown-linux-gnu
# Panic messages name source files, which must not show whose machine built them.
hide_paths=--remap-path-prefix=${CARGO_HOME:-$HOME/.cargo}=cargo
binary=${BINARY:-target/$linux/dist/cudoctor}
compression=6
if [[ ${BINARY:-} ]]; then
  compression=0
else
  tools=$PWD/target/packaging-tools
  [[ -x $tools/bin/pip ]] || python3 -m venv "$tools"
  "$tools/bin/pip" install --quiet --disable-pip-version-check --requirement packaging/requirements.txt
  PATH=$tools/bin:$PATH RUSTFLAGS=$hide_paths cargo zigbuild --locked --profile dist --target $linux.$oldest_glibc
  newest=$(objdump --dynamic-syms "$binary" | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -1)
  [[ $(printf '%s\n' "$newest" GLIBC_$oldest_glibc | sort -V | tail -1) == "GLIBC_$oldest_glibc" ]] || fail "it needs $newest"
  (($(stat --format %s "$binary") < 25000000)) || fail "it has 25 MB or more"
fi

version=$("$binary" --version | cut -d' ' -f2)
out=target/packages
stage=$(mktemp -d)
trap 'rm -r "$stage"' EXIT
mkdir -p $out

# The archive is laid out as a prefix such as /usr/local, and the package puts the same tree under /usr.
name=cudoctor-$version-linux-x86_64
share=$stage/$name/share
install -D "$binary" "$stage/$name/bin/cudoctor"
mkdir -p "$share"/{man/man1,doc/cudoctor,bash-completion/completions,zsh/vendor-completions,fish/vendor_completions.d}
"$binary" man-pages "$share/man/man1"
gzip -9 --no-name "$share"/man/man1/*
"$binary" completions bash > "$share/bash-completion/completions/cudoctor"
"$binary" completions zsh > "$share/zsh/vendor-completions/_cudoctor"
"$binary" completions fish > "$share/fish/vendor_completions.d/cudoctor.fish"
cp -r README.md CHANGELOG.md docs "$share/doc/cudoctor"
tar --create --gzip --owner 0 --group 0 --numeric-owner --file "$out/$name.tar.gz" --directory "$stage" "$name"

mkdir -p "$stage/deb/DEBIAN"
cp -r "$stage/$name" "$stage/deb/usr"
cat > "$stage/deb/DEBIAN/control" << END
Package: cudoctor
Version: $version
Architecture: amd64
Maintainer: The cudoctor project
Installed-Size: $(du -sk "$stage/deb/usr" | cut -f1)
Depends: libc6 (>= $oldest_glibc)
Section: utils
Priority: optional
Description: Finds out why CUDA fails, on WSL2 first, and proves the fix
 It needs no CUDA toolkit, and pulls in no driver.
END
# The dpkg of old distros cannot read zstd.
dpkg-deb -Zxz -z$compression --root-owner-group --build "$stage/deb" "$out/cudoctor_${version}_amd64.deb" > /dev/null

if [[ ${1:-} == windows ]]; then
  # shellcheck source=packaging/windows-target.sh
  . packaging/windows-target.sh
  export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUSTFLAGS="${CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUSTFLAGS:-} $hide_paths"
  cargo build --locked --profile dist --target "$windows"
  python3 -m zipfile --create "$out/cudoctor-$version-windows-x86_64.zip" "target/$windows/dist/cudoctor.exe" README.md CHANGELOG.md docs
fi
(cd $out && sha256sum cudoctor* | tee SHA256SUMS)
