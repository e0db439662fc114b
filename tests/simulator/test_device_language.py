"""The kernels keep to the device's language, and clang's check notices when they do not."""

import pytest

from ms_cast_v3._core.table import OPERATORS
from simulator import SOCS, BuildError, build
from simulator.device_language import check_device_language

pytestmark = pytest.mark.needs("clang++")

# What stands before the entry, its body, and the complaint.
FAULTS = {
    "a host helper": ("inline int One() { return 1; }", "n = One();", "no matching function"),
    "dropping __gm__": ("", "n = *reinterpret_cast<int*>(x);", "not allowed"),
    "dropping __gm__ in C's way": ("", "n = *(int*)x;", "address space"),
    "the standard library": (
        "#include <algorithm>",
        "n = std::max(n, 2);",
        "calls the standard library",
    ),
    "a table": ("constexpr int kTable[] = {1, 2};", "n = kTable[n];", "kTable.* is a global"),
    "the address of a constant": (
        "constexpr int kOne = 1; __aicore__ inline int At(const int& a) { return a; }",
        "n = At(kOne);",
        "kOne.* is a global",
    ),
    "unsigned to float": ("", "n = static_cast<float>(unsigned(n));", "unsigned type"),
    "float to unsigned": ("", "float f = n; n = static_cast<unsigned>(f);", "unsigned type"),
    "double": ("", "n = n * 0.3;", "double"),
}


def check(before, body, qualifier="__aicore__"):
    entry = f'extern "C" {qualifier} void probe(GM_ADDR x) {{ int n = *x; {body} *x = n; }}'
    source = str(build.generated_source([before, entry]))
    check_device_language(build.Kernels(source, "probe", "x", [("uint8",)]), "ascend310p")


@pytest.mark.parametrize("op_type", OPERATORS)
@pytest.mark.parametrize("soc", SOCS)
def test_the_kernels_pass(soc, op_type):
    check_device_language(build.Kernels.of(op_type), soc)


@pytest.mark.parametrize("case", FAULTS)
def test_a_fault_is_named(case):
    before, body, complaint = FAULTS[case]
    with pytest.raises(BuildError, match=complaint):
        check(before, body)


def test_an_entry_must_be_device_code():
    check("", "")
    with pytest.raises(BuildError, match="probe_uint8 is not device code"):
        check("", "", qualifier="")
