"""The calls of language.c, through mpi4py."""
from array import array

from mpi4py import MPI

world, real8 = MPI.COMM_WORLD, MPI.DOUBLE
rank, x, y = world.rank, array("d", [0] * 100), array("d", [0] * 100)
counts, offsets = [1, 3], [0, 10]

for _ in range(50000):
    MPI.COMM_SELF.Iprobe(0, 9)
for _ in range(30000):
    request = MPI.COMM_SELF.Irecv([y, 4, real8], 0, 0)
    MPI.COMM_SELF.Send([x, 3, real8], 0, 0)
    request.Wait()
world.Alltoallv(MPI.IN_PLACE, [y, [2, 2], offsets, real8])
world.Alltoallv([x, counts, offsets, real8], [y, [counts[rank]] * 2, offsets, real8])
world.Allgather(MPI.IN_PLACE, [y, 5, real8])
y[0] = rank + 1
world.Allreduce(MPI.IN_PLACE, [y, 2, real8])
assert y[0] == 3
triple = real8.Create_contiguous(3).Commit()
world.Bcast([x, 2, triple])
triple.Free()
world.Sendrecv([x, 6, real8], 1 - rank, 1, [y, 7, real8], 1 - rank, 1)
request = world.Send_init([x, 9, real8], 1 - rank, 2)
request.Start()
world.Recv([y, 9, real8], 1 - rank, 2)
request.Wait()
request.Free()
file = MPI.File.Open(world, "a file", MPI.MODE_CREATE | MPI.MODE_WRONLY)
file.Write_at(80 * rank, [x, 10, real8])
file.Close()
world.Barrier()
