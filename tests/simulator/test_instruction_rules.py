"""What one call may not do: use what the chip lacks, or take bad operands."""

import numpy as np

from tests.simulator.probes import B910, P310, SOCS, Probes
from tests.simulator.rules import AB, QUEUE, A, Rule, each_case

ONLY_310P, ONLY_910B = (P310,), (B910,)
SHORT_INPUT = {"x": np.zeros(6, np.uint8), "offsets": (10, 0)}


def cast(src, dst, mode):
    return f"Cast(Fresh<{dst}>(), Zeros<{src}>(), RoundMode::CAST_{mode}, 64);"


def either(good, bad):
    return f"if (ok) {{ {good} }} else {{ {bad} }}"


def binary(call, good, bad):
    uses = [f"auto a = Zeros<{name}>(); {call}(a, a, a, 64);" for name in (good, bad)]
    return Rule(call, f"no such instruction for {bad}", either(*uses))


def lacks_cast(src, dst, mode, socs=ONLY_310P):
    says = f"for {src} to {dst} with CAST_{mode}"
    return Rule("Cast", says, either(cast("half", "float", "NONE"), cast(src, dst, mode)), socs)


def repeated_add(mask="128", repeats="1", strides=""):
    return f"auto a = Zeros(1 << 15); Add(Fresh(1 << 15), a, a, {mask}, {repeats}, {{{strides}}});"


def gather_mask(pattern="1", repeats="1", counter="false", dst="Fresh(1 << 15)", reset="true"):
    call = f"GatherMask({dst}, a, {pattern}, {counter}, 0, {{1, {repeats}, 8, 0}}, kept);"
    return f"auto a = Zeros(1 << 15); uint64_t kept; {call} if ({reset}) ResetMask();"


def transpose(row="i", repeats="1", stride="0", src="Zeros(1 << 15)"):
    return f"""auto a = {src}, b = Fresh(256); uint64_t to[16], from[16];
        for (int i = 0; i < 16; ++i) {{
          to[i] = b[16 * ({row})].GetPhyAddr(), from[i] = a[16 * i].GetPhyAddr();
        }}
        TransDataTo5HD<i16>(to, from, {{false, false, {repeats}, {stride}, 0}});"""


def gather(offset="0", count="64", dst="Fresh(1 << 14)", lanes=64, table=64):
    return f"""auto a = Zeros<i32>({table}); auto at = Fresh<uint32_t>({lanes});
        Duplicate(at, uint32_t({offset}), {lanes}); Drain();
        Gather(As<i32>({dst}), a, at, 0, {count});"""


LACKING = {
    "shift left": Rule(
        "ShiftLeft", "no such", f"{A} if (!ok) ShiftLeft(a, a, i16{{1}}, 16);", ONLY_310P
    ),
    "shift right": Rule(
        "ShiftRight", "no such", f"{A} if (!ok) ShiftRight(a, a, i16{{1}}, 16);", ONLY_310P
    ),
    "padded copy in": Rule(
        "DataCopyPad",
        "no such",
        "if (!ok) DataCopyPad(Fresh(), In(), {1, 6, 0, 0, 0}, {});",
        ONLY_310P,
    ),
    "padded copy out": Rule(
        "DataCopyPad",
        "no such",
        "if (!ok) DataCopyPad(Out(), Zeros(), {1, 6, 0, 0, 0});",
        ONLY_310P,
    ),
    "unsigned add": binary("Add", "int16_t", "uint16_t"),
    "8-bit minimum": binary("Min", "int16_t", "int8_t"),
    "64-bit product": binary("Mul", "int32_t", "int64_t"),
    "32-bit and": binary("And", "uint16_t", "int32_t"),
    "integer division": binary("Div", "float", "int32_t"),
    "integer multiply-add": binary("MulAddDst", "float", "int32_t"),
    "8-bit fill": Rule(
        "Duplicate", "for uint8_t", "if (!ok) Duplicate(Fresh<uint8_t>(), uint8_t{0}, 32);"
    ),
    "integer comparison": Rule(
        "CompareScalar",
        "for int32_t",
        "if (!ok) CompareScalar(Fresh<uint8_t>(), Zeros<i32>(), 0, CMPMODE::LT, 64);",
    ),
    "float to half, rint": lacks_cast("float", "half", "RINT"),
    "float to int32, none": lacks_cast("float", "int32_t", "NONE", SOCS),
    "half to int16, trunc": lacks_cast("half", "int16_t", "TRUNC"),
    "half to int8, rint": lacks_cast("half", "int8_t", "RINT"),
    "int16 to float": lacks_cast("int16_t", "float", "NONE"),
    "int32 to int64": lacks_cast("int32_t", "int64_t", "NONE"),
    "float to float": lacks_cast("float", "float", "RINT"),
    "int16 to int32": lacks_cast("int16_t", "int32_t", "NONE", SOCS),
    "all-lanes pattern": Rule("GatherMask", "pattern is 7", gather_mask("ok ? 6 : 7"), ONLY_310P),
    "counter mode": Rule("GatherMask", "counter mode", gather_mask(counter="!ok")),
    "vector-only kernel": Rule(
        "KERNEL_TASK_TYPE_DEFAULT",
        "is KERNEL_TYPE_AICORE",
        "if (!ok) KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);",
        ONLY_310P,
    ),
    "infinite half": Rule(
        "half",
        "infinity or NaN",
        f"{A} a.SetValue(0, 0x7C00 - ok); (void)float(As<half>(a).GetValue(0));",
    ),
    "inexact half": Rule("half", "not a finite half", "(void)half(ok ? 2048.0f : 2049.0f);"),
}

OPERANDS = {
    "misaligned source": Rule("Add", "src1 starts at", f"{AB} Add(b, a, a[ok ? 16 : 8], 16);"),
    "misaligned copy": Rule("DataCopy", "dst starts at", "DataCopy(Fresh()[!ok], In(), 16);"),
    "misaligned GM": Rule(
        "DataCopy", "not aligned", "DataCopy(Fresh(), Global<i16>(x + (ok ? 2 : 1)), 16);"
    ),
    "shifted overlap": Rule("Add", "partly overlaps", f"{A} Add(a[ok ? 0 : 16], a, a, 128);"),
    "overlap with a later repeat": Rule(
        "Adds",
        "repeat 0 writes .* repeat 1 reads",
        "auto a = Zeros(512); Adds(a[ok ? 0 : 256], a[128], i16{1}, 256);",
    ),
    "widening in place": Rule(
        "Cast",
        "partly overlaps",
        "auto a = Zeros<half>(); Cast(As<float>(a[ok ? 64 : 0]), a, RoundMode::CAST_NONE, 64);",
    ),
    "narrowing in place": Rule(
        "Cast",
        "partly overlaps",
        "auto a = Zeros<i32>(); Cast(As<i16>(a[ok ? 64 : 0]), a, RoundMode::CAST_NONE, 64);",
    ),
    "packing in place": Rule("GatherMask", "partly overlaps", gather_mask(dst="a[ok ? 128 : 0]")),
    "gathering in place": Rule("Gather", "overlaps src", gather(dst="a[ok ? 8 : 0]", count="8")),
    "256 repeats": Rule("Add", "repeats is 256", repeated_add(repeats="ok ? 255 : 256")),
    "no repeats": Rule("Add", "repeats is 0", repeated_add(repeats="ok"), ONLY_310P),
    "no lanes": Rule("Add", "count is 0", f"{A} Add(a, a, a, ok);", ONLY_310P),
    "mask beyond a repeat": Rule("Add", "mask is 129", repeated_add(mask="ok ? 128 : 129")),
    "repeat stride": Rule(
        "Add", "stride is 256", repeated_add("128", "2", "1, 1, 1, 8, ok ? 255 : 256, 8")
    ),
    "block stride": Rule(
        "Add", "stride is 256", repeated_add(strides="1, ok ? 255 : 256, 1, 8, 8, 8")
    ),
    "blocks onto each other": Rule("Add", "stride is 0", repeated_add(strides="ok, 1, 1, 8, 8, 8")),
    "256 packing repeats": Rule(
        "GatherMask", "repeats is 256", gather_mask(repeats="ok ? 255 : 256"), ONLY_310P
    ),
    "the mask left off at the end": Rule("GatherMask", "ResetMask", gather_mask(reset="ok")),
    "a transpose with the mask off": Rule(
        "TransDataTo5HD",
        "ResetMask",
        f"{{ {gather_mask(reset='ok')} }} {transpose(src='Load<i16>(0, 256)')}",
    ),
    "256 matrices": Rule("TransDataTo5HD", "repeats is 256", transpose(repeats="ok ? 255 : 256")),
    "a lone matrix with a stride": Rule("TransDataTo5HD", "outside", transpose(stride="!ok")),
    "a row twice": Rule("TransDataTo5HD", "twice", transpose(row="ok ? i : i / 2")),
    "gather count wraps": Rule(
        "Gather",
        "count is 16384",
        gather(count="ok ? 16383 : 16384", dst="Fresh(1 << 15)", lanes=1 << 14, table=4096),
    ),
    "gather between elements": Rule("Gather", "not aligned", gather("ok ? 4 : 2")),
    "shift by the width": Rule(
        "ShiftLeft", "shift is 16", f"{A} ShiftLeft(a, a, i16(ok ? 15 : 16), 16);", ONLY_910B
    ),
    "part of a repeat compared": Rule(
        "CompareScalar",
        "whole repeats",
        "CompareScalar(Fresh<uint8_t>(), Zeros<float>(), 1.0f, CMPMODE::LT, ok ? 64 : 72);",
    ),
    "part of a block in": Rule("DataCopy", "whole blocks", "DataCopy(Fresh(), In(), 17 - ok);"),
    "part of a block out": Rule("DataCopy", "whole blocks", "DataCopy(Out(), Zeros(), 15 + ok);"),
    "part of an element": Rule(
        "DataCopyPad",
        "whole elements",
        "DataCopyPad(Out(), Zeros(), {1, 5 + ok, 0, 0, 0});",
        ONLY_910B,
    ),
    "no bursts": Rule(
        "DataCopyPad",
        "blockCount is 0",
        "DataCopyPad(Out(), Zeros(), {ok, 6, 0, 0, 0});",
        ONLY_910B,
    ),
    "padding beyond a block": Rule(
        "DataCopyPad",
        "rightPadding is 17",
        "DataCopyPad(Fresh(), In(), {1, 6, 0, 0, 0}, {true, 0, 17 - ok, 0});",
        ONLY_910B,
    ),
}

BOUNDS = {
    "UB on the 310P": Rule("InitBuffer", "253952", "Fresh<uint8_t>(253953 - ok);", ONLY_310P),
    "UB on the 910B": Rule("InitBuffer", "188416", "Fresh<uint8_t>(188417 - ok);", ONLY_910B),
    "unwritten lane": Rule(
        "Add",
        "byte 38 of src0, which was never written",
        "auto a = Fresh(); Duplicate(a, i16{0}, 19 + ok); Drain(); Add(a, a, a, 20);",
    ),
    "masked-off lane": Rule(
        "DataCopy",
        "never written",
        "auto a = Zeros(), b = Fresh(); Add(b, a, a, 127 + ok, 2, {}); Store(b, 256);",
    ),
    "unwritten element": Rule(
        "GetValue", "never written", "auto a = Fresh(); a.SetValue(3, 1); a.GetValue(4 - ok);"
    ),
    "unwritten accumulator": Rule(
        "MulAddDst",
        "of dst, which was never",
        "auto a = Zeros<float>(); MulAddDst(ok ? a : Fresh<float>(), a, a, 64);",
    ),
    "left from the last allocation": Rule(
        "DataCopy",
        "never written",
        f"""{QUEUE} DataCopy(t, In(), 16); Drain();
        if (!ok) {{ q.FreeTensor(t); t = q.AllocTensor<i16>(); }}
        Store(t, 16); q.FreeTensor(t);""",
    ),
    "into the next buffer": Rule("Add", "dst reaches outside", f"{AB} Add(a, b, b, 257 - ok);"),
    "element past the end": Rule("SetValue", "outside", "Fresh().SetValue(256 - ok, 1);"),
    "gather past the end": Rule("Gather", "src reaches outside", gather("ok ? 252 : 256")),
    "gather from a short table": Rule(
        "Gather", "vendor's check", gather(count="128", lanes=128, table="ok ? 72 : 64")
    ),
    "tensor of no buffer": Rule(
        "Add", "not in any buffer", f"{A} Add(ok ? a : LocalTensor<i16>(), a, a, 16);"
    ),
    "past the input": Rule("DataCopy", "reads outside", "DataCopy(Fresh(), In()[497 - ok], 16);"),
    "before the input": Rule(
        "DataCopy", "byte -2 of input 0", "DataCopy(Fresh(), Global<i16>(x - (ok ? 0 : 2)), 16);"
    ),
    "past a short input's own block": Rule(
        "DataCopy",
        "reads outside",
        "DataCopy(Fresh(), Global<i16>(x - (ok ? 10 : 0)), 16);",
        launch=SHORT_INPUT,
    ),
    "scalar past a short input": Rule(
        "GetValue",
        "reads outside",
        "DataCacheCleanAndInvalid<i16, CacheLine::ENTIRE_DATA_CACHE>(In()); In().GetValue(3 - ok);",
        launch=SHORT_INPUT,
    ),
    "past the output": Rule(
        "DataCopy", "writes outside", "DataCopy(Out()[497 - ok], Zeros(), 16);"
    ),
    "into the input": Rule(
        "DataCopy", "writes outside", "DataCopy(ok ? Out() : In(), Zeros(), 16);"
    ),
}

RULES = LACKING | OPERANDS | BOUNDS
PROBES = Probes(rule.snippet for rule in RULES.values())


@each_case(RULES)
def test_rule(name, soc):
    RULES[name].check(PROBES, soc)
