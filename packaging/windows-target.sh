# shellcheck shell=bash
# Sourced from the repository's root. Lets cargo build for Windows, given MinGW's gcc.

windows=x86_64-pc-windows-gnu

# Where rustup cannot fetch Windows' standard library, it is compiled from conda-forge's copy of its source.
compile_standard_library() {
  local version library=$1/source/lib/rustlib/src/rust/library out=$1/lib/rustlib/$windows/lib
  version=$(rustc --version | cut -d' ' -f2)
  [[ -d $library ]] || micromamba create --yes --quiet --prefix "$1/source" --channel conda-forge --no-deps "rust-src=$version"
  RUSTC_BOOTSTRAP=1 RUSTFLAGS='-Zforce-unstable-if-unmarked -Cembed-bitcode=yes' cargo build --locked --release \
    --target $windows --target-dir "$1/build" --manifest-path "$library/sysroot/Cargo.toml" --features backtrace,panic-unwind
  mkdir -p "$out"
  cp "$1/build/$windows/release/deps/"*.{rlib,rmeta} "$out"
  for part in rsbegin rsend; do
    RUSTC_BOOTSTRAP=1 rustc --target $windows --emit obj -o "$out/$part.o" "$library/rtstartup/$part.rs"
  done
}

# Outside the repository, where cargo would take that source for part of this package's workspace.
sysroot=${XDG_CACHE_HOME:-$HOME/.cache}/cudoctor-build/windows-$(rustc --version | cut -d' ' -f2)
if [[ ! -e $sysroot/lib/rustlib/$windows/lib/rsend.o ]] && ! rustup target add $windows 2> /dev/null; then
  compile_standard_library "$sysroot"
fi
[[ ! -d $sysroot/lib ]] || export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUSTFLAGS="--sysroot $sysroot"
