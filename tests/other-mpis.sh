#!/bin/sh
# other-mpis.sh PREFIX...: run the tests of MPI calls under the MPIs installed in these prefixes,
# and under the standard ABI of each that has an mpicc_abi. JOBPROF_BUILD names the build tree,
# and FC a Fortran compiler that can read their modules.
set -eu
[ $# -gt 0 ] || { echo "usage: $0 PREFIX..." >&2; exit 2; }
tests=$(cd "$(dirname "$0")" && pwd)
commands=$(mktemp -d)
trap 'rm -rf "$commands"' EXIT

# The tests call an MPI's commands by a suffix, as Debian names them. The compilers are the
# system's, since a conda package's wrappers ask for compilers that it does not bring.
add() { # COMMAND SUFFIX PREFIX PROGRAM
    ln -sfn "$3" "$commands/prefix.$2"
    cat >"$commands/$1.$2" <<END
#!/bin/sh
export OMPI_CC=gcc OMPI_CXX=g++ OMPI_FC="\${FC:-gfortran}"
export MPICH_CC=gcc MPICH_CXX=g++ MPICH_FC="\${FC:-gfortran}"
prefix=\$(realpath "\$(dirname "\$0")/prefix.$2")
[ $1 = mpirun ] || set -- "\$@" -Wl,-rpath,"\$prefix/lib"
exec "\$prefix/bin/$4" "\$@"
END
    chmod +x "$commands/$1.$2"
}

names=
for prefix; do
    [ -x "$prefix/bin/mpicc" ] || { echo "$0: '$prefix' has no bin/mpicc" >&2; exit 2; }
    prefix=$(realpath "$prefix")
    name=at$(printf %s "$prefix" | tr -c 'A-Za-z0-9' _)
    for command in mpicc mpicxx mpif90 mpirun; do
        add $command "$name" "$prefix" $command
    done
    names="$names $name"
    if [ -x "$prefix/bin/mpicc_abi" ]; then
        add mpicc "$name-abi" "$prefix" mpicc_abi
        add mpicxx "$name-abi" "$prefix" mpicxx_abi
        add mpirun "$name-abi" "$prefix" mpirun
        names="$names $name-abi"
    fi
done

PATH=$commands:$PATH JOBPROF_TEST_MPIS=$names PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe \
    /usr/bin/python3 -B -m pytest -q -rs -p no:cacheprovider \
    "$tests/system/test_mpi_calls.py" "$tests/system/test_mpi_time.py"
