#!/usr/bin/env bash
# Installs cudoctor outside the checkout by each route that is named, and checks that it serves.
# Routes: archive and deb, from target/packages; crate; git, from the last commit.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CARGO_TARGET_DIR=$checkout/target/installs

fail() { echo "$route: $1" >&2 && exit 1; }

check_release() {
  [[ -s $1/share/man/man1/cudoctor.1.gz && -s $1/share/bash-completion/completions/cudoctor ]] || fail "files are missing"
}

check_service() (
  exec 3< <(exec "$1/bin/cudoctor" serve --listen 0 --data-dir "$work/data")
  trap 'kill $!' EXIT
  read -r _ _ _ _ url _ <&3
  has() { [[ $(curl --silent --fail "$url$1") == *"$2"* ]] || fail "$1 lacks $2"; }
  has /api/probe '"verdict"'
  has / 'href="/static/style.css"'
  has /static/style.css --accent
)

for route in "$@"; do
  mkdir "$route"
  prefix=$route
  case $route in
    archive) tar -xzf "$checkout"/target/packages/*.tar.gz --strip-components 1 -C archive && check_release archive ;;
    deb) prefix=deb/usr && dpkg-deb --extract "$checkout"/target/packages/*.deb deb && check_release $prefix ;;
    crate)
      cargo package --quiet --locked --no-verify --manifest-path "$checkout/Cargo.toml"
      tar -xzf "$CARGO_TARGET_DIR"/package/*.crate
      cargo install --quiet --locked --path cudoctor-* --root crate
      ;;
    git) cargo install --quiet --locked --git "file://$checkout" --root git ;;
    *) fail "there is no such route" ;;
  esac
  check_service "$prefix"
  echo "$route: it serves"
done
