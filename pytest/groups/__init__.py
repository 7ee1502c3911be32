"""Groups of failures, against the confirmed faults of libunwind and libdw."""
