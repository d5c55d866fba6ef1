#!/bin/sh
# The guest's side of `check`: profiles the loop as an ordinary user, and leaves NAME.json each time.
set -eu
cp -r /mnt/prefix /mnt/loop /mnt/groups /tmp/
cd /tmp
long=$(cat /mnt/instructions)

# profile NAME PERF_EVENT_PARANOID INSTRUCTIONS [OPTION...]
profile() {
    name=$1 instructions=$3
    echo "$2" >/proc/sys/kernel/perf_event_paranoid
    shift 3
    setpriv --reuid=1000 --regid=1000 --clear-groups \
        prefix/bin/jobprof run -q -o "$name.h5" "$@" -- \
        mpirun.openmpi --mca plm isolated --mca pml ob1 --mca btl self,vader \
        --mca mpi_yield_when_idle 1 --oversubscribe --bind-to none -n 2 ./loop "$instructions"
    prefix/bin/jobprof export --format json "$name.h5" >"/mnt/$name.json"
}

profile counted 2 $((2 * long)) -g overview,groups/count.txt,cache_misses
profile turns 2 "$long" -i 0.02 -g groups/count.txt,groups/cycles.txt
profile crowded 1 "$long" -g groups/crowd.txt
profile forbidden 3 3000000
