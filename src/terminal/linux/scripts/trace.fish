# Reports each command that sets a limit or one of the variables in CUDOCTOR_NAMES, with the calls that led to it.
function __cudoctor_calls
    LC_ALL=C LANGUAGE=C status stack-trace
end

function __cudoctor_say --argument-names name value
    set --local calls $__cudoctor_caller
    set --query calls[1]; or set calls (__cudoctor_calls)
    builtin printf '\0cudoctor\0set\0%s\0%s\0%s\0' $name (string join \n -- $calls | string collect) "$value"
end

for __cudoctor_name in (string split ' ' -- $CUDOCTOR_NAMES)
    set --query $__cudoctor_name; and builtin printf '\0cudoctor\0set\0%s\0\0=%s\0' $__cudoctor_name "$$__cudoctor_name"
    function __cudoctor_on_$__cudoctor_name --on-variable $__cudoctor_name
        if set --query --local $argv[3]
            # It is set for one block or one command.
        else if set --query $argv[3]
            __cudoctor_say $argv[3] "=$$argv[3]"
        else
            __cudoctor_say $argv[3] ''
        end
    end
end

# A handler sees only the innermost call, which for these is in one of fish's own files.
for __cudoctor_name in export fish_add_path
    functions --copy $__cudoctor_name __cudoctor_$__cudoctor_name 2>/dev/null; or continue
    function $__cudoctor_name --inherit-variable __cudoctor_name
        set --global __cudoctor_caller (__cudoctor_calls)
        __cudoctor_$__cudoctor_name $argv
        set --local result $status
        set --erase --global __cudoctor_caller
        return $result
    end
end

function ulimit
    builtin ulimit $argv; and __cudoctor_say 'ulimit -v' =(builtin ulimit -v)
end
