// A container's CPU quota, which the kernel enforces by pausing threads and affinity does not show.
#ifndef MS_CAST_V3_CPU_QUOTA_H
#define MS_CAST_V3_CPU_QUOTA_H

namespace ms_cast_v3 {

// The tightest quota of this process's control groups (version 1 or 2) and their ancestors, in CPUs
// and rounded up; 0 if there is none.
int CpuQuota();

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CPU_QUOTA_H
