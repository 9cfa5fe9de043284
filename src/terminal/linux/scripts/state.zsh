# Prints all that the start-up files have left in this shell.
__cudoctor_status=$?
# Only its complaints count, since a prompt may well show the variable.
(\builtin print -rP -- "${PS1-}" > /dev/null) || :
__cudoctor_item() { \builtin printf '\0cudoctor\0%s\0%s\0' "$1" "$2" }
__cudoctor_item status "$__cudoctor_status"
__cudoctor_item setting 'an option'
\builtin setopt
\builtin trap
\builtin umask
\builtin emulate -R zsh
\builtin zmodload zsh/parameter
__cudoctor_item setting 'an alias'
\builtin alias -L
\builtin alias -Ls
for __cudoctor_name in ${(k)parameters}; do
  # An array such as path is only another view of its variable.
  [[ $parameters[$__cudoctor_name] == (*readonly*|*hideval*|undefined|array*tied*) ]] && continue
  [[ $__cudoctor_name == (?|__cudoctor*|RANDOM|SECONDS|ERRNO|pipestatus) ]] && continue
  __cudoctor_item variable $__cudoctor_name
  \builtin typeset -p -- $__cudoctor_name
done
for __cudoctor_name in ${(k)functions}; do
  __cudoctor_item function $__cudoctor_name
  \builtin print -r -- $functions[$__cudoctor_name]
done
