"""Algorithm 3, shared by every host: binding, traces, bias, attention kernels and Eq. 1."""
