"""An invented fleet, for the demo, the notebooks and the benchmarks."""
