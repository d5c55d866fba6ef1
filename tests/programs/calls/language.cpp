#include "language.c" // NOLINT: the same calls, through the C++ compiler and its MPI libraries
