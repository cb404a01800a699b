"""The whole-process benchmark. Start it with benches/run."""
