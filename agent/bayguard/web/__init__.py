"""The page, the metrics and the health check: a process that only hears from the agent."""
