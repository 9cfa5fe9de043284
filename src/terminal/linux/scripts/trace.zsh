# Reports each command that sets a limit or one of the variables in CUDOCTOR_NAMES. The trap runs before a command, so it
# reports on the one before.
zmodload zsh/parameter
exec {__cudoctor_out}>&1
typeset -gA __cudoctor_values
typeset -g __cudoctor_names=$CUDOCTOR_NAMES __cudoctor_place=:0 __cudoctor_command=

TRAPDEBUG() {
  emulate -L zsh
  ((ZSH_SUBSHELL == 0)) || return 0
  local __name __value __form='\0cudoctor\0set\0%s\0%s\0%s\0'
  for __name in ${=__cudoctor_names}; do
    __value=
    ((${(P)+__name})) && __value="=${(P)__name}"
    if [[ $__value != "$__cudoctor_values[$__name]" || " $__cudoctor_command" == *" $__name="* ]]; then
      __cudoctor_values[$__name]=$__value
      builtin printf $__form $__name $__cudoctor_place "$__value" >&$__cudoctor_out
    fi
  done
  if [[ $__cudoctor_command == *limit\ * ]]; then
    builtin printf $__form 'ulimit -v' $__cudoctor_place "=$(builtin ulimit -v)" >&$__cudoctor_out
  fi
  __cudoctor_place=$funcfiletrace[1] __cudoctor_command=$ZSH_DEBUG_CMD
  # A block or a chain comes as one command, and only a new value shows which of its parts ran.
  if [[ $__cudoctor_command == *($'\n\t'|' && '|' || ')* ]]; then
    __cudoctor_command=${${(M)__cudoctor_command:#*limit *}:+limit }
  fi
  return 0
}
