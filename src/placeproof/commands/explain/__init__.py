"""The scheduler's answers about one pod, put into words. Every cell is the scheduler's own."""
