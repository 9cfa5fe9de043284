# Prints all that the start-up files have left in this shell.
builtin printf '\0cudoctor\0status\0%s\0\0cudoctor\0setting\0an abbreviation\0' $status
abbr --show
for __cudoctor_name in (set --names | string match --invert --regex '^(__cudoctor.*|_|history|fish_pid|last_pid|(pipe)?status(_generation)?)$')
    builtin printf '\0cudoctor\0variable\0%s\0' $__cudoctor_name
    builtin printf '%s\n' $$__cudoctor_name
end
for __cudoctor_name in (functions --all --names)
    # Loading all of fish's own functions would take longer than the rest of the start.
    test $__cudoctor_name != fish_prompt -a -e $__fish_data_dir/functions/$__cudoctor_name.fish; and continue
    builtin printf '\0cudoctor\0function\0%s\0' $__cudoctor_name
    functions -- $__cudoctor_name | string match --invert '# Defined *'
end
