"""An MPI job in which rank 2 has three times the work of the others."""

import time

from mpi4py import MPI


def relax_grid(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(cell * cell for cell in range(2000))


def wait_for_others():
    # A blocking barrier spins, which would give every rank the same CPU time.
    request = MPI.COMM_WORLD.Ibarrier()
    while not request.Test():
        time.sleep(0.02)


relax_grid(1.2 if MPI.COMM_WORLD.rank == 2 else 0.4)
wait_for_others()
