"""The same jobs in other tools. Each script runs as a process of its own."""
