"""What does not compile, what does not launch, and when the cache builds again."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from simulator import BuildError, Chip, Tiling, TilingError, Violation, build
from tests.simulator.probes import B910, P310, compile_entry

REFUSED = {
    "half arithmetic": ("half a = 1.0f; (void)(a + a);", "operator\\+"),
    "half comparison": ("half a = 1.0f; (void)(a < 2.0f);", "operator<"),
    "bfloat16": ("bfloat16_t* none;", "bfloat16_t. was not declared"),
    "a double literal": ("float a = 1; a = a * 0.3;", "double-promotion"),
    "a tensor of doubles": ("Fresh<double>();", "no double"),
    "a scalar of another type": ("Adds(Fresh(), Fresh(), 1, 16);", "no matching function"),
    "a key that is no literal": ("constexpr int k = 1; if (TILING_KEY_IS(k)) return;", "kULL"),
    "a warning": ("int unused;", "unused-variable"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_the_310p_build_refuses(case):
    code, message = REFUSED[case]
    with pytest.raises(BuildError, match=message):
        compile_entry(code, P310)


def launch(library, tiling, dtype="uint8"):
    return Chip(B910).launch(library, tiling, [(np.zeros(1, np.uint8), dtype)], ((1,), "uint8"))


def test_a_launch_must_fit_its_kernel():
    keyless = compile_entry(
        "REGISTER_TILING_DEFAULT(int); GET_TILING_DATA(a, tiling); (void)a;", B910
    )
    keyed = compile_entry("if (TILING_KEY_IS(1)) return;", B910)
    launch(keyless, Tiling(1, data=b"1234"))
    launch(keyed, Tiling(1, key=1))
    with pytest.raises(Violation, match=r"^GET_TILING_DATA: reads 4 bytes, but tiling wrote 2"):
        launch(keyless, Tiling(1, data=b"12"))
    with pytest.raises(Violation, match=r"^TILING_KEY_IS: .* key 1"):
        launch(keyless, Tiling(1, key=1, data=b"1234"))
    with pytest.raises(Violation, match=r"^TILING_KEY_IS: .* key 0"):
        launch(keyed, Tiling(1))
    with pytest.raises(ValueError, match="no kernel was built for these types"):
        launch(keyed, Tiling(1, key=1), "int8")


def test_a_tensor_dies_with_its_pipe():
    code = "LocalTensor<i16> a; { TPipe pipe; a = Zeros(); } Add(a, a, a, 16);"
    with pytest.raises(Violation, match=r"^Add: .* after its TPipe was destroyed"):
        launch(compile_entry(code, B910), Tiling(1))


@pytest.mark.parametrize("blocks", [0, 9])
def test_tiling_may_ask_only_for_cores_that_exist(blocks, monkeypatch):
    lines = [
        '#include "register/op_def.h"',
        'extern "C" const auto ms_cast_v3_tiling = +[](gert::TilingContext* context) {',
        "  return context->SetBlockDim(*context->GetAttrs()->GetInt(1));",
        "};",
    ]
    library = build.cached_library(
        "blocks", [build.generated_source(lines)], [f"-I{build.HOST_INCLUDE}"]
    )
    monkeypatch.setattr(build, "tiling_library", lambda op_type: library)
    tensor = ((4,), "float32")
    with pytest.raises(TilingError, match=f"^SetBlockDim: {blocks} blocks for 8 cores"):
        Chip(P310).tile("CastV3", [tensor], tensor, {"round_mode": blocks})


def test_bad_arguments_are_named():
    tensor = ((4,), "float32")
    with pytest.raises(ValueError, match="ascend310p and ascend910b, not 'ascend310'"):
        Chip("ascend310")
    with pytest.raises(ValueError, match="no attribute rounding"):
        Chip().tile("CastV3", [tensor], tensor, {"rounding": 1})
    with pytest.raises(TilingError, match="refused"):
        Chip().tile("CastV3", [tensor], ((5,), "float32"))


def test_the_cache_follows_flags_and_nested_headers(tmp_path, monkeypatch):
    monkeypatch.setattr(build, "CACHE", tmp_path / "cache")
    (tmp_path / "include").mkdir()
    source, inner = tmp_path / "main.cpp", tmp_path / "include" / "inner.h"
    source.write_text('#include "outer.h"\n')
    (tmp_path / "outer.h").write_text("#include <inner.h>\n")
    inner.write_text("int answer = 1;\n")

    def library(*flags):
        return build.cached_library("answer", [source], [f"-I{inner.parent}", *flags])

    first = library()
    built_at = first.stat().st_mtime_ns
    assert library().stat().st_mtime_ns == built_at
    assert library("-O1") != first
    inner.write_text("int answer = 2;\n")
    assert library().read_bytes() != first.read_bytes()
    inner.write_text("not C++\n")
    for _ in range(2):
        with pytest.raises(BuildError, match=r"inner\.h"):
            library()


def test_a_missing_compiler_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BuildError, match=r"needs g\+\+"):
        compile_entry("never built", P310)


def test_threads_may_write_one_source_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(build, "CACHE", tmp_path)
    lines = [[f"// {turn}"] * 10_000 for turn in range(50) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        paths = list(pool.map(build.generated_source, lines))
    assert [path.read_text().splitlines() for path in paths] == lines
    assert len(list(tmp_path.glob("sources/*"))) == 50
