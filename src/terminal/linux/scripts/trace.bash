# shellcheck shell=bash
# Reports each command that sets a limit or one of the variables in CUDOCTOR_NAMES. The trap runs before a command, so it
# reports on the one before.
exec 87>&1
__cudoctor_names=${CUDOCTOR_NAMES-} __cudoctor_look='' __cudoctor_seen=''
__cudoctor_file='' __cudoctor_line=0 __cudoctor_command=''
declare -A __cudoctor_values
for __cudoctor_name in $__cudoctor_names; do __cudoctor_look+="\${$__cudoctor_name+=\$$__cudoctor_name}:"; done

__cudoctor_say() {
  builtin printf '\0cudoctor\0set\0%s\0%s:%s\0%s\0' "$1" "$__cudoctor_file" "$__cudoctor_line" "$2" >&87
}

__cudoctor_report() {
  local IFS=' ' __name __value
  for __name in $__cudoctor_names; do
    __value=${!__name+=}${!__name-}
    if [[ $__value != "${__cudoctor_values[$__name]-}" || " $__cudoctor_command" == *" $__name="* ]]; then
      __cudoctor_values[$__name]=$__value
      __cudoctor_say "$__name" "$__value"
    fi
  done
  [[ $__cudoctor_command != *ulimit* ]] || __cudoctor_say 'ulimit -v' "=$(builtin ulimit -v)"
}

__cudoctor_step() {
  ((BASH_SUBSHELL == 0)) || return 0
  local __now=''
  builtin eval "__now=$__cudoctor_look"
  if [[ $__now != "$__cudoctor_seen" || $__cudoctor_command == *[A-Z]=* || $__cudoctor_command == *ulimit* ]]; then
    __cudoctor_seen=$__now
    __cudoctor_report
  fi
  __cudoctor_file=${BASH_SOURCE[1]-} __cudoctor_line=${BASH_LINENO[0]} __cudoctor_command=$BASH_COMMAND
  return 0
}

# A prompt's hook would take the place of ours.
# shellcheck disable=SC2064
trap() { [[ $* == *DEBUG* ]] || builtin trap "$@"; }
set -o functrace
# Its argument keeps $_ as it was.
builtin trap '__cudoctor_step "$_"' DEBUG
