# Turns a command's --help, as GLib lays it out and already escaped, into sections of a man page.
NR == 1 {
    print ".SH SYNOPSIS"
    next
}
NR == 2 {
    printf ".B %s %s\n", $1, $2
    sub(/^[^]]*] */, "")
    print "[OPTION...] " $0 "\n.SH DESCRIPTION"
    next
}
/Options:$/ {
    if (!in_options)
        print ".SH OPTIONS"
    in_options = 1
    next
}
in_options && /^  \\-/ {
    sub(/^  /, "")
    match($0, /   */)
    printf ".TP\n\\fB%s\\fR\n\\&%s\n", substr($0, 1, RSTART - 1), substr($0, RSTART + RLENGTH)
    next
}
NF {
    print
}
