#!/bin/sh
#SBATCH --job-name=jacobi
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --time=00:05:00
#
# Build the program with `mpicc -O2 jacobi.c -o jacobi -lm`, have `jobprof` on the PATH, and submit
# this with `sbatch job.sbatch`. The job leaves jobprof-jacobi-<job>.<step>.h5 in this directory.

prefix=$(dirname "$(command -v jobprof)")/..

# Uncomment to measure what the site's monitoring measures, and not the built-in overview.
#export JOBPROF_CONFIG=collectors.json

LD_PRELOAD=$prefix/lib/libjobprof.so srun ./jacobi "$@"
