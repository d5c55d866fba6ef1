# shellcheck shell=bash
# Bash completion for jobprof. Commands, options and an option's choices come from --help.

_jobprof_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
}

# Folders, and the files whose names do not match the pattern $2.
_jobprof_files() {
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -o plusdirs -f -X "${2:-}" -- "$1" | sort -u)
}

# $1 is the option's line of the help, where choices read "a, b or c".
_jobprof_value() {
    local choices='(([a-z_]+, )+[a-z_]+ or [a-z_]+)'
    if [[ $1 =~ $choices ]]; then
        choices=${BASH_REMATCH[1]/ or / }
        _jobprof_offer "${choices//,/}" "$2"
    elif [[ $1 =~ =(PATH|FILE|LIST) ]]; then
        _jobprof_files "$2"
    fi
}

# After "--", `jobprof run` takes a command line of its own.
_jobprof_command_line() {
    local i
    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == -- ]] || continue
        if declare -F _command_offset >/dev/null; then
            _command_offset $((i + 1))
        elif ((i + 1 == COMP_CWORD)); then
            mapfile -t COMPREPLY < <(compgen -c -- "${COMP_WORDS[COMP_CWORD]}")
        else
            _jobprof_files "${COMP_WORDS[COMP_CWORD]}"
        fi
        return 0
    done
    return 1
}

_jobprof() {
    local program=${COMP_WORDS[0]/#\~/$HOME} command=${COMP_WORDS[1]} help line
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        help=$("$program" --help 2>/dev/null | sed -n 's/^  \([a-z]*\) .*/\1/p')
        _jobprof_offer "$help --help --version" "$word"
        return
    fi
    [[ $command == run ]] && _jobprof_command_line && return

    # Bash splits --option=value into three words.
    if [[ $word == = ]]; then
        word=
    elif [[ $before == = ]]; then
        before=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    help=$(LC_ALL=C "$program" "$command" --help 2>/dev/null)
    while IFS= read -r line; do
        if [[ $line =~ ^\ \ ((-.),\ )?(--[a-z-]+)= &&
            ($before == "${BASH_REMATCH[2]}" || $before == "${BASH_REMATCH[3]}") ]]; then
            _jobprof_value "$line" "$word"
            return
        fi
    done <<<"$help"

    if [[ $word == -* ]]; then
        _jobprof_offer "$(sed -En 's/^  (-., )?(--[a-z-]+).*/\2/p' <<<"$help")" "$word"
    elif [[ $command == run ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$word")
    elif [[ $command == check ]]; then
        _jobprof_files "$word"
    else
        _jobprof_files "$word" '!*.h5'
    fi
}

complete -F _jobprof jobprof
