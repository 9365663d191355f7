"""Without this file, the package `tests` that ppi-python installs would hide ours from the benchmarks."""
