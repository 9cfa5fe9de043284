# shellcheck shell=bash
# Prints all that the start-up files have left in this shell. A shell that is not bash prints only its aliases.
__cudoctor_status=$?
# Only its complaints count, since a prompt may well show the variable.
[ -z "${BASH_VERSION-}" ] || (\builtin eval ': "${PS1@P}"') || :
\set +eu
__cudoctor_item() { \command printf '\0cudoctor\0%s\0%s\0' "$1" "$2"; }
__cudoctor_item status "$__cudoctor_status"
__cudoctor_item setting 'an alias'
\alias
if [ -n "${BASH_VERSION-}" ]; then
  __cudoctor_item setting 'an option'
  \builtin set +o
  \builtin shopt -p
  \builtin trap -p
  \builtin umask
  __cudoctor_ifs=${IFS-}
  IFS=$'\n'
  for __cudoctor_name in $(\builtin compgen -v); do
    case $__cudoctor_name in
      _ | __cudoctor* | BASH | BASH_* | BASHPID | EPOCH* | *RANDOM | SECONDS | LINENO | PPID | PIPESTATUS | HISTCMD) continue ;;
    esac
    __cudoctor_item variable "$__cudoctor_name"
    \builtin declare -p "$__cudoctor_name"
  done
  for __cudoctor_name in $(\builtin compgen -A function); do
    __cudoctor_item function "$__cudoctor_name"
    \builtin declare -f "$__cudoctor_name"
  done
  IFS=$__cudoctor_ifs
fi
