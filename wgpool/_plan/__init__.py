"""The planner: a graph and a device's limits in, a `Program` out. It touches no GPU."""
