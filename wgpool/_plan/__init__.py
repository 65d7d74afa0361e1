"""The planner: a task, its arrays and a device's limits in, a `Program` out. It touches no GPU."""
