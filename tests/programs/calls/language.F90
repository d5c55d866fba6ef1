! The calls of language.c. -DHEADER takes mpif.h and -DF08 the module mpi_f08, in which -DBARE
! leaves out ierror. Otherwise it takes the module mpi.
#ifdef F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
#ifdef BARE
#define ONLY_IERROR
#define IERROR
#else
#define ONLY_IERROR e
#define IERROR , e
#endif
program language
#ifdef F08
  use mpi_f08
#elif !defined(HEADER)
  use mpi
#endif
  implicit none
#ifdef HEADER
  include 'mpif.h'
#endif
  double precision :: x(100) = 0, y(100) = 0
  integer :: rank, i, e, counts(2) = [1, 3], offsets(2) = [0, 10], twos(2) = 2, mine(2)
  integer(MPI_OFFSET_KIND) :: position
  logical :: flag
  HANDLE(MPI_Request) :: request
  HANDLE(MPI_Datatype) :: triple, real8
  HANDLE(MPI_File) :: file
  HANDLE(MPI_Comm) :: world

  call MPI_Init(ONLY_IERROR)
  world = MPI_COMM_WORLD
  real8 = MPI_DOUBLE_PRECISION
  call MPI_Comm_rank(world, rank IERROR)
  mine = counts(rank + 1)

  do i = 1, 50000
    call MPI_Iprobe(0, 9, MPI_COMM_SELF, flag, MPI_STATUS_IGNORE IERROR)
  end do
  do i = 1, 30000
    call MPI_Irecv(y, 4, real8, 0, 0, MPI_COMM_SELF, request IERROR)
    call MPI_Send(x, 3, real8, 0, 0, MPI_COMM_SELF IERROR)
    call MPI_Wait(request, MPI_STATUS_IGNORE IERROR)
  end do
  call MPI_Alltoallv(MPI_IN_PLACE, counts, offsets, MPI_INTEGER, y, twos, offsets, real8, &
                     world IERROR)
  call MPI_Alltoallv(x, counts, offsets, real8, y, mine, offsets, real8, world IERROR)
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, y, 5, real8, world IERROR)
  y(1) = rank + 1
  call MPI_Allreduce(MPI_IN_PLACE, y, 2, real8, MPI_SUM, world IERROR)
  if (nint(y(1)) /= 3) call MPI_Abort(world, 3 IERROR)
  call MPI_Type_contiguous(3, real8, triple IERROR)
  call MPI_Type_commit(triple IERROR)
  call MPI_Bcast(x, 2, triple, 0, world IERROR)
  call MPI_Type_free(triple IERROR)
  call MPI_Sendrecv(x, 6, real8, 1 - rank, 1, y, 7, real8, 1 - rank, 1, world, &
                    MPI_STATUS_IGNORE IERROR)
  call MPI_Send_init(x, 9, real8, 1 - rank, 2, world, request IERROR)
  call MPI_Start(request IERROR)
  call MPI_Recv(y, 9, real8, 1 - rank, 2, world, MPI_STATUS_IGNORE IERROR)
  call MPI_Wait(request, MPI_STATUS_IGNORE IERROR)
  call MPI_Request_free(request IERROR)
  call MPI_File_open(world, 'a file', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file IERROR)
  position = 80 * rank
  call MPI_File_write_at(file, position, x, 10, real8, MPI_STATUS_IGNORE IERROR)
  call MPI_File_close(file IERROR)
  call MPI_Barrier(world IERROR)
  call MPI_Finalize(ONLY_IERROR)
end program
