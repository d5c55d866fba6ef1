! The batches of batches.c, from Fortran.
#define REPEAT(what) do i = 1, calls; call what; end do
subroutine fortran_profiled(which, calls, pending) bind(C)
  implicit none
  include 'mpif.h'
  integer, value :: which, calls, pending
  integer, parameter :: self = MPI_COMM_SELF, real8 = MPI_DOUBLE_PRECISION, none = MPI_PROC_NULL
  integer :: i, e, at, null, status(MPI_STATUS_SIZE)
  double precision :: x, y
  logical :: flag
  x = 0
  null = MPI_REQUEST_NULL
  select case (which)
  case (0); REPEAT(MPI_Send(x, 1, real8, none, 0, self, e))
  case (1); REPEAT(MPI_Recv(x, 1, real8, none, 0, self, MPI_STATUS_IGNORE, e))
  case (2); REPEAT(MPI_Wait(null, MPI_STATUS_IGNORE, e))
  case (3); REPEAT(MPI_Allreduce(x, y, 1, real8, MPI_SUM, self, e))
  case (4); REPEAT(MPI_Barrier(self, e))
  case (5); REPEAT(MPI_Sendrecv(x, 1, real8, none, 0, y, 1, real8, none, 0, self, status, e))
  case (6); REPEAT(MPI_Test(pending, flag, MPI_STATUS_IGNORE, e))
  case (7); REPEAT(MPI_Testany(1, pending, at, flag, MPI_STATUS_IGNORE, e))
  case (8); REPEAT(MPI_Iprobe(0, 2, self, flag, MPI_STATUS_IGNORE, e))
  end select
end subroutine
