#!/bin/sh
# Usage: generate.sh JOBPROF FOLDER
# Writes the man pages from the program's --help, so that they cannot fall behind it. What a page
# says beyond the options is in the .man file of its name, beside this script.
set -eu
jobprof=$1 folder=$2 here=$(dirname "$0")
export LC_ALL=C
version=$("$jobprof" --version)
commands=$("$jobprof" --help | grep '^  [a-z]')
mkdir -p "$folder"

escape() {
    sed 's/\\/\\e/g; s/-/\\-/g; s/^[.'\'']/\\\&&/'
}

start_page() {
    printf '.TH %s 1 "" "%s" "User Commands"\n.nh\n.ad l\n.SH NAME\n' \
        "$(echo "$1" | tr '[:lower:]' '[:upper:]')" "$version"
    echo "$1 - $2" | escape
}

echo "$commands" | while read -r command summary; do
    help=$("$jobprof" "$command" --help)
    {
        start_page "jobprof-$command" "$summary"
        printf '%s\n' "$help" | escape | awk -f "$here/help.awk"
        [ ! -f "$here/$command.man" ] || cat "$here/$command.man"
        printf '.SH SEE ALSO\n.BR jobprof (1)\n'
    } >"$folder/jobprof-$command.1"
done

{
    start_page jobprof "job-level profiler for MPI programs"
    sed '/^@COMMANDS@$/,$d' "$here/jobprof.man"
    echo "$commands" | escape | while read -r command summary; do
        printf '.TP\n.BR jobprof\\-%s (1)\n%s\n' "$command" "$summary"
    done
    sed '1,/^@COMMANDS@$/d' "$here/jobprof.man"
} >"$folder/jobprof.1"
