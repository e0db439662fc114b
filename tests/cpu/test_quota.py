"""The default thread limit under a container's CPU quota, on made-up control groups."""

import os
import subprocess

import pytest

from tests.cpu import toolchains

CPUS = min(len(os.sched_getaffinity(0)), 16)


def version_2(group, limits, top="/", point="/sys/fs/cgroup"):
    written = point.replace(" ", r"\040")
    return {
        "proc/self/cgroup": f"0::{group}\n",
        "proc/self/mountinfo": "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        f"35 22 0:30 {top} {written} rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate\n",
        **{f"{point[1:]}{folder}/cpu.max": f"{text}\n" for folder, text in limits.items()},
    }


def version_1(group, limits, top="/"):
    files = {
        "proc/self/cgroup": f"5:cpuset:/other\n4:cpu,cpuacct:{group}\n0::/\n",
        "proc/self/mountinfo": "30 25 0:26 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
        "31 25 0:27 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
        f"32 25 0:28 {top} /sys/fs/cgroup/cpu,cpuacct ro master:1 - cgroup cgroup rw,cpu,cpuacct\n",
    }
    for folder, quota in limits.items():
        files[f"sys/fs/cgroup/cpu,cpuacct{folder}/cpu.cfs_quota_us"] = f"{quota}\n"
        files[f"sys/fs/cgroup/cpu,cpuacct{folder}/cpu.cfs_period_us"] = "100000\n"
    return files


CASES = {
    "no files": ({}, 0),
    "v2, no limit": (version_2("/", {"": "max 100000"}), 0),
    "v2, own namespace": (version_2("/", {"": "100000 100000"}), 1),
    "v2, a fraction rounds up": (version_2("/", {"": "125000 50000"}), 3),
    "v2, under one CPU": (version_2("/", {"": "1000 100000"}), 1),
    "v2, an ancestor is tighter": (version_2("/a/b:c", {"/a": "2 1", "/a/b:c": "8 1"}), 2),
    "v2, the group is tighter": (version_2("/a/b:c", {"/a": "8 1", "/a/b:c": "3 1"}), 3),
    "v2, a sibling does not count": (version_2("/a", {"/a": "max 1", "/b": "1 1"}), 0),
    "v2, mounted elsewhere": (version_2("/a", {"/a": "4 1"}, point="/my groups"), 4),
    "v2, nonsense": (version_2("/a", {"": "5 0", "/a": "?"}), 0),
    "v1, no limit": (version_1("/", {"": -1}), 0),
    "v1, on the host": (version_1("/job", {"": -1, "/job": 400000, "/other": 1}), 4),
    "v1, in Docker": (version_1("/docker/1f", {"": 100000}, top="/docker/1f"), 1),
    "v1, below Docker's": (version_1("/docker/1f/x", {"": -1, "/x": 600000}, "/docker/1f"), 6),
}


def quota_and_threads(root, files, **environment):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    command = toolchains.HOST.command("threads")
    printed = subprocess.check_output(command, env={"MOCK_ROOT": str(root), **environment})
    return tuple(map(int, printed.split()))


@pytest.mark.parametrize("name", CASES)
def test_the_default_keeps_within_the_quota(name, tmp_path):
    files, quota = CASES[name]
    assert quota_and_threads(tmp_path, files) == (quota, min(quota or CPUS, CPUS))


def test_a_chosen_thread_count_wins(tmp_path):
    files = version_2("/", {"": "1 1"})
    assert quota_and_threads(tmp_path, files, MS_CAST_V3_NUM_THREADS="5") == (1, 5)
