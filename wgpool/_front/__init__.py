"""The front doors. Each translates one convention's arguments into a task for the planner."""
