! The Fortran half of mixed.c.
subroutine fortran_part(request) bind(C)
  use mpi
  implicit none
  integer :: request, e, values(8)
  values = 0
  call MPI_Allgather(MPI_IN_PLACE, 1, MPI_CHARACTER, values, 3, MPI_INTEGER, MPI_COMM_WORLD, e)
  call MPI_Start(request, e)
  call MPI_Wait(request, MPI_STATUS_IGNORE, e)
end subroutine

subroutine fortran_2008_part() bind(C)
  use mpi_f08
  implicit none
  integer :: values(8)
  values = 0
#ifdef LARGE
  call MPI_Bcast(values, 5_MPI_COUNT_KIND, MPI_INTEGER, 0, MPI_COMM_WORLD)
#else
  call MPI_Bcast(values, 5, MPI_INTEGER, 0, MPI_COMM_WORLD)
#endif
  call MPI_Finalize()
end subroutine
