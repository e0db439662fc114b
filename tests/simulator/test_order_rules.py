"""What calls may not do together: misuse queues and events, or race between pipes or cores."""

import re

from tests.simulator.probes import SOCS, Probes
from tests.simulator.rules import AB, QUEUE, A, Rule, each_case

TWO_CORES = {"cores": 2}
IN_PLACE = {"aliases": {1: 0}}

FLUSH = "DataCacheCleanAndInvalid<i16, CacheLine::ENTIRE_DATA_CACHE>(Out());"
FLUSH_INPUT = FLUSH.replace("Out", "In")
FLUSH_LINE = FLUSH_INPUT.replace("ENTIRE_DATA_CACHE", "SINGLE_CACHE_LINE")
FILL, READ = "Duplicate(a, i16{1}, 16)", "Adds(b, a, i16{1}, 16)"
COPY_IN, COPY_OUT = "DataCopy(a, In(), 16)", "DataCopy(Out(), a, 16)"
GET, SET = "a.GetValue(15)", "a.SetValue(15, 1)"


def unordered(first, event, second, launch=None):
    """`second` touches what `first` did, and only `event` orders them."""
    wait = f"PipeBarrier<{event}>()" if event.startswith("PIPE") else f"Sync<HardEvent::{event}>()"
    code = f"{AB} (void)b; {first}; if (ok) {wait}; {second};"
    call = re.search(r"(\w+)\(", second)[1]
    return Rule(call, f"{event}>? between them", code, SOCS, launch or {})


QUEUES = {
    "queue without buffers": Rule(
        "AllocTensor",
        "no InitBuffer",
        """TQue<TPosition::VECIN, 1> q; if (ok) pipe.InitBuffer(q, 1, 32);
        auto t = q.AllocTensor<i16>(); q.FreeTensor(t);""",
    ),
    "TBuf without a buffer": Rule(
        "TBuf::Get", "no InitBuffer", "TBuf<> b; if (ok) pipe.InitBuffer(b, 32); b.Get<i16>();"
    ),
    "no free buffer": Rule(
        "AllocTensor",
        "would hang",
        """auto q = NewQueue(1 + ok); auto s = q.AllocTensor<i16>(), t = q.AllocTensor<i16>();
        q.FreeTensor(s); q.FreeTensor(t);""",
    ),
    "beyond the depth": Rule(
        "EnQue",
        "full at depth 1",
        """auto q = NewQueue(2); auto s = q.AllocTensor<i16>(), t = q.AllocTensor<i16>();
        q.EnQue(s); if (ok) q.DeQue<i16>();
        q.EnQue(t); q.DeQue<i16>(); q.FreeTensor(s); q.FreeTensor(t);""",
    ),
    "empty queue": Rule(
        "DeQue", "empty", f"{QUEUE} if (ok) q.EnQue(t); q.DeQue<i16>(); q.FreeTensor(t);"
    ),
    "use while queued": Rule(
        "Duplicate",
        "between EnQue and DeQue",
        f"{QUEUE} q.EnQue(t); if (ok) q.DeQue<i16>(); Duplicate(t, i16{{0}}, 16); q.FreeTensor(t);",
    ),
    "use after free": Rule(
        "Duplicate",
        "after FreeTensor",
        f"""{QUEUE} q.FreeTensor(t); auto again = q.AllocTensor<i16>();
        Duplicate(ok ? again : t, i16{{0}}, 16); q.FreeTensor(again);""",
    ),
    "freed twice": Rule(
        "FreeTensor", "after FreeTensor", f"{QUEUE} q.FreeTensor(t); if (!ok) q.FreeTensor(t);"
    ),
    "never freed": Rule("AllocTensor", "never freed", f"{QUEUE} if (ok) q.FreeTensor(t);"),
    "another queue's tensor": Rule(
        "FreeTensor", "not from this", f"{QUEUE} auto r = NewQueue(); (ok ? q : r).FreeTensor(t);"
    ),
    "nine queue buffers": Rule("InitBuffer", "only 8", "NewQueue(4); NewQueue(5 - ok);"),
    "65 buffers": Rule("InitBuffer", "only 64", "for (int i = ok; i < 65; ++i) Fresh();"),
    "a second pipe": Rule("TPipe", "only one", "if (!ok) TPipe second;"),
}

V_S = "const auto id = pipe.FetchEventID(HardEvent::V_S); constexpr auto kEvent = HardEvent::V_S;"
EVENTS = {
    "wait without set": Rule(
        "WaitFlag", "would hang", f"{V_S} if (ok) SetFlag<kEvent>(id); WaitFlag<kEvent>(id);"
    ),
    "set without wait": Rule(
        "SetFlag", "still set", f"{V_S} SetFlag<kEvent>(id); if (ok) WaitFlag<kEvent>(id);"
    ),
    "set twice": Rule(
        "SetFlag",
        "set twice",
        f"{V_S} SetFlag<kEvent>(id); if (ok) WaitFlag<kEvent>(id); Sync<kEvent>();",
    ),
    "literal id": Rule(
        "SetFlag",
        "neither FetchEventID",
        f"{V_S} SetFlag<kEvent>(ok ? id : 3); WaitFlag<kEvent>(id);",
    ),
    "a queue takes a fetched id": Rule(
        "EnQue",
        "set twice",
        f"""{QUEUE} constexpr auto kEvent = HardEvent::MTE2_V;
        const auto id = ok ? pipe.AllocEventID<kEvent>() : pipe.FetchEventID(kEvent);
        SetFlag<kEvent>(id); q.EnQue(t); WaitFlag<kEvent>(id); q.DeQue<i16>(); q.FreeTensor(t);""",
    ),
    "an id set aside": Rule(
        "SetFlag",
        "id is 6",
        "for (int i = ok; i < 6; ++i) pipe.AllocEventID<HardEvent::V_S>(); Sync<HardEvent::V_S>();",
    ),
    "no id left": Rule(
        "AllocEventID", "all 8", "for (int i = ok; i < 9; ++i) pipe.AllocEventID<HardEvent::V_S>();"
    ),
    "release of a fetched id": Rule(
        "ReleaseEventID",
        "not allocated",
        f"{V_S} pipe.ReleaseEventID<kEvent>(ok ? pipe.AllocEventID<kEvent>() : id);",
    ),
    "scalar barrier": Rule("PipeBarrier", "PIPE_S", "if (!ok) PipeBarrier<PIPE_S>();"),
}

ORDER = {
    "vector reads vector": unordered(FILL, "PIPE_V", READ),
    "vector overwrites a vector's source": unordered(READ, "PIPE_V", FILL),
    "vector overwrites, in place, a vector's source": unordered(READ, "PIPE_V", "Add(a, a, a, 16)"),
    "vector overwrites vector": unordered(FILL, "PIPE_V", FILL),
    "vector reads a copy": unordered(COPY_IN, "MTE2_V", READ),
    "copy overwrites a vector's source": unordered(READ, "V_MTE2", COPY_IN),
    "copy reads vector": unordered(FILL, "V_MTE3", COPY_OUT),
    "vector overwrites a copy's source": unordered(COPY_OUT, "MTE3_V", FILL),
    "copy reads copy": unordered(COPY_IN, "MTE2_MTE3", COPY_OUT),
    "copy overwrites a copy's source": unordered(COPY_OUT, "MTE3_MTE2", COPY_IN),
    "two copies to one block of UB": unordered(COPY_IN, "PIPE_MTE2", COPY_IN),
    "two copies to one byte of GM": unordered(COPY_OUT, "PIPE_MTE3", "DataCopy(Out()[15], b, 16)"),
    "two copies to one block of GM": unordered(
        "DataCopy(Out()[1], a, 16)", "PIPE_MTE3", "DataCopy(Out()[17], b, 16)"
    ),
    "scalar reads vector": unordered(FILL, "V_S", GET),
    "vector reads scalar": unordered(SET, "S_V", READ),
    "scalar reads a copy": unordered(COPY_IN, "MTE2_S", GET),
    "copy overwrites a scalar's source": unordered(GET, "S_MTE2", COPY_IN),
    "copy reads scalar": unordered(SET, "S_MTE3", COPY_OUT),
    "scalar overwrites a copy's source": unordered(COPY_OUT, "MTE3_S", SET),
    "GM read back": unordered("DataCopy(Out(), b, 16)", "MTE3_MTE2", COPY_IN, IN_PLACE),
    "GM overwritten in place": unordered("DataCopy(b, In(), 16)", "MTE2_MTE3", COPY_OUT, IN_PLACE),
    "a flag set too early": Rule(
        "Adds",
        "MTE2_V",
        f"""{AB} constexpr auto kEvent = HardEvent::MTE2_V;
        const auto id = pipe.FetchEventID(kEvent);
        if (ok) {COPY_IN}; SetFlag<kEvent>(id); if (!ok) {COPY_IN};
        WaitFlag<kEvent>(id); {READ};""",
    ),
    "a broken chain of events": Rule(
        "DataCopy",
        "MTE2_MTE3",
        f"{A} {COPY_IN}; if (ok) Sync<HardEvent::MTE2_V>(); Sync<HardEvent::V_MTE3>(); {COPY_OUT};",
    ),
    "an input queue as a plain copy": Rule(
        "DataCopy",
        "MTE2_MTE3",
        f"""{QUEUE} DataCopy(t, In(), 16); q.EnQue(t); q.DeQue<i16>();
        if (ok) Sync<HardEvent::V_MTE3>(); DataCopy(Out(), t, 16); q.FreeTensor(t);""",
    ),
}

LINES = {
    "two cores in one line": Rule(
        "DataCopy",
        "which core 0 also writes",
        "DataCopy(Out()[GetBlockIdx() * (ok ? 32 : 16)], Zeros(), 16);",
        launch=TWO_CORES,
    ),
    "a core reads another's output": Rule(
        "DataCopy",
        "core 0 may be writing",
        f"{A} if (GetBlockIdx() == 0) {{ {COPY_OUT}; }} else DataCopy(a, In()[15 + ok], 16);",
        launch=TWO_CORES | IN_PLACE,
    ),
    "a core overwrites another's input": Rule(
        "DataCopy",
        "core 0 may be reading",
        f"{A} if (GetBlockIdx() == 1) {{ {COPY_OUT}; }} else DataCopy(a, In()[15 + ok], 16);",
        launch=TWO_CORES | IN_PLACE,
    ),
    "scalar store after DMA": Rule(
        "SetValue",
        "both a scalar store and DMA",
        f"{A} {COPY_OUT}; Drain(); {FLUSH} Out().SetValue(31 + ok, 1); {FLUSH}",
    ),
    "DMA after a scalar store": Rule(
        "DataCopy",
        "both a scalar store and DMA",
        f"{A} {FLUSH} Out().SetValue(31 + ok, 1); {FLUSH} Drain(); {COPY_OUT};",
    ),
    "scalar stores from two cores": Rule(
        "SetValue",
        "only one core",
        f"{FLUSH} if (GetBlockIdx() == 0 || !ok) Out().SetValue(GetBlockIdx() * 256, 1); {FLUSH}",
        launch=TWO_CORES,
    ),
    "store left in the cache": Rule(
        "SetValue", "still in the data cache", f"{FLUSH} Out().SetValue(0, 1); if (ok) {FLUSH}"
    ),
    "the wrong line flushed": Rule(
        "SetValue",
        "still in the data cache",
        f"""{FLUSH} Out().SetValue(32 - ok, 1);
        DataCacheCleanAndInvalid<i16, CacheLine::SINGLE_CACHE_LINE>(Out());""",
    ),
    "scalar load of DMA output": Rule(
        "GetValue", "stale", f"{A} {COPY_OUT}; Drain(); {FLUSH} Out().GetValue(15 + ok);"
    ),
    "a load from a stale cache": Rule(
        "GetValue", "old copy", f"if (ok) {FLUSH_INPUT} In().GetValue(0);"
    ),
    "a store after another tensor's flush": Rule(
        "SetValue", "old copy", f"{FLUSH_INPUT} if (ok) {FLUSH} Out().SetValue(0, 1); {FLUSH}"
    ),
    "a load beyond the flushed line": Rule(
        "GetValue", "old copy", f"{FLUSH_LINE} In().GetValue(32 - ok);"
    ),
    "a load after another core's flush": Rule(
        "GetValue",
        "old copy",
        f"if (ok || GetBlockIdx() == 0) {FLUSH_INPUT} In().GetValue(0);",
        launch=TWO_CORES,
    ),
}

RULES = QUEUES | EVENTS | ORDER | LINES
PROBES = Probes(rule.snippet for rule in RULES.values())


@each_case(RULES)
def test_rule(name, soc):
    RULES[name].check(PROBES, soc)
