# shellcheck shell=bash
# Bash completion for unwindiff. Commands, options and their values come from --help, so it keeps up by itself.

_unwindiff() {
    local program=$1 current=$2 words='' help option=${COMP_WORDS[COMP_CWORD - 1]}
    COMPREPLY=()
    # After "--" comes a program with its own arguments.
    [[ " ${COMP_WORDS[*]:1:COMP_CWORD-1} " != *" -- "* ]] || return 0
    # Bash makes three words of --option=value.
    [ "$option" != = ] || option=${COMP_WORDS[COMP_CWORD - 2]}

    if [ "$COMP_CWORD" = 1 ]; then
        words="--help --version $("$program" --help 2>/dev/null | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p')"
    elif [[ $option = @(-u|--unwinder) ]]; then
        words="builtin builtin-strict sframe fp libunwind libdw gdb perf"
    else
        help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | grep '^  -')
        if [[ $current = -* ]]; then
            words=$(sed -En 's/^  (-., )?(--[a-z-]+).*/\2/p' <<<"$help")
        elif [[ $option = --* && $help =~ "$option="([a-z-]+(\|[a-z-]+)+) ]]; then
            words=${BASH_REMATCH[1]//|/ }
        fi
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _unwindiff unwindiff
