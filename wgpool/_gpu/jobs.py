"""Which arrays can be trusted. Each storage remembers the job that wrote it last."""

from .._errors import WgpoolError

UNFINISHED = "the call that was writing it did not finish"


class Job:
    """The commands that one call queues."""

    __slots__ = ("fault", "needs")

    def __init__(self) -> None:
        # Why its results cannot be trusted. This is cleared last, so an interrupt at any point leaves it true.
        self.fault = UNFINISHED
        # The jobs whose results it reads, until it has been submitted.
        self.needs: list[Job] = []

    def finish(self) -> None:
        """All of its commands are queued."""
        if self.fault is UNFINISHED:
            self.fault = ""

    def check(self) -> None:
        if self.fault:
            raise WgpoolError(f"the contents of an array were lost, because {self.fault}; compute it again")


# The writer of memory that no job has written.
NOBODY = Job()
NOBODY.finish()
