"""What convert leaves alone by default, and the configs that ask for bfloat16."""

import numpy as np
import pytest

from ms_cast_v3.checkpoint import convert, inspect
from tests.checkpoint.files import floats, load, load_json, save, save_json, save_quantized, stored

WIDE, BYTES = floats([0.1, 1e-9], "float32"), ("U8", np.ones((2, 2), np.uint8))
# Packed codes under a float's label: an overflow and a NaN, if they were values.
DISGUISED = "BF16", np.uint16([[0x7F00], [0xFFC1]])


def kept_by(report):
    return {tensor.name: tensor.kept for tensor in report.tensors if tensor.kept}


def test_wider_tensors_stay_wide_only_if_narrowing_would_change_them(tmp_path, out):
    late = floats([1] * 300_000 + [0.1], "float32")
    tensors = {"w": floats([1]), "A_log": WIDE, "late": late, "exact": floats([2], "float64")}
    source = save(tmp_path / "in" / "model.safetensors", tensors).parent
    save_json(source / "config.json", {"dtype": "bfloat16"})
    report = convert(source, out)
    narrowed = {"w": floats([1], "float16"), "exact": floats([2], "float16")}
    assert load(out / "model.safetensors") == {
        k: stored(v) for k, v in (tensors | narrowed).items()
    }
    assert kept_by(report) == kept_by(inspect(source)) == {"A_log": "wide", "late": "wide"}
    assert "narrow wider tensors again" in report.notes[1]
    assert report.verdict.endswith(
        "2 tensors are not cast (wide); none of the 2 values that are cast changes."
    )
    assert kept_by(convert(source, out, narrow_all=True, force=True)) == {}


def test_a_wider_component_stays_whole_with_its_config(tmp_path, out):
    source = tmp_path / "in"
    save(source / "unet" / "model.safetensors", {"w": floats([1] * 4)})
    save(source / "vae" / "model.safetensors", {"a": WIDE, "zero": floats([0], "float32")})
    save_json(source / "vae" / "config.json", {"dtype": "float32"})
    assert kept_by(convert(source, out)) == {"a": "wide", "zero": "wide"}
    assert load_json(out / "vae" / "config.json") == {"dtype": "float32"}


def test_a_float32_model_is_narrowed(tmp_path):
    assert kept_by(inspect(save(tmp_path / "in", {"w": WIDE, "mask": floats([1])}))) == {}


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_optimizer_states_keep_their_values(tmp_path, out, dtype):
    states = ["moment2.w", "adam_v.w", "accum.w", "optimizer.state.0.step", "state.0.exp_avg_sq"]
    tensors = dict.fromkeys([*states, "w", "linear.weight"], floats([1, 1e-12], dtype))
    report = convert(save(tmp_path / "in", tensors), out)
    assert kept_by(report) == dict.fromkeys(states, "optimizer")
    assert all(load(out)[name] == stored(tensors[name]) for name in states)
    assert convert(tmp_path / "in", out, narrow_all=True, force=True).flushed == len(tensors)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_tensor_that_would_go_wholly_to_zero_stays_wide(tmp_path, out, dtype):
    tiny = [2.0**-40, 0, -(2.0**-60)]
    tensors = {"tiny": floats(tiny, dtype), "w": floats([1, 2.0**-40], dtype)}
    source = save(tmp_path / "in", tensors)
    report = convert(source, out)
    assert kept_by(report) == kept_by(inspect(source)) == {"tiny": "tiny"}
    assert load(out) == {
        "tiny": stored(floats(tiny, "float32")),
        "w": stored(floats([1, 0], "float16")),
    }
    assert (report.flushed, convert(source, out, narrow_all=True, force=True).flushed) == (1, 3)


LAYERS = {
    "bitsandbytes": {"weight": DISGUISED, "weight.absmax": WIDE, "weight.quant_state.nf4": BYTES},
    "gptq": {"qweight": ("I32", np.ones(2, np.int32)), "scales": floats([1e-30])},
    "hqq": {"W_q": DISGUISED, "scale": floats([1e-30]), "zero": WIDE},
    "mlx": {"weight": ("U32", np.ones(2, np.uint32)), "scales": WIDE, "biases": floats([1e-30])},
    "ascend": {"weight": ("I8", BYTES[1]), "deq_scale": WIDE, "input_scale": floats([1e-30])},
    "quanto": {"weight._data": ("F8_E4M3", BYTES[1]), "weight._scale": floats([1e-30])},
    "quark": {"weight": ("F8_E4M3", BYTES[1]), "scale_weight": floats(2), "x.scaled_fp8": WIDE},
    "torchao": {"experts_blocks": BYTES, "experts_scales": floats([1e-30])},
}


@pytest.mark.parametrize("is_declared", [False, True])
@pytest.mark.parametrize("method", LAYERS)
def test_quantized_layers_keep_their_bytes_under_every_option(tmp_path, out, method, is_declared):
    packed = {f"l.{name}": tensor for name, tensor in LAYERS[method].items()}
    settings = {"quant_method": method, "dtype": "bfloat16"} if is_declared else None
    plain = {"l.bias": floats([1]), "norm.weight": floats([1])}
    source = save_quantized(tmp_path, packed | plain, settings)
    is_bare_fp8 = method in ("quanto", "quark") and not is_declared
    for options in ({}, {"keep": "*"}, {"saturate": True, "narrow_all": True}):
        report = convert(source, out, force=True, keep_quantized=is_bare_fp8, **options)
        result = load(out / "model.safetensors")
        assert all(result[name] == stored(tensor) for name, tensor in packed.items())
        assert kept_by(report) == dict.fromkeys(packed, "quantized")
    assert all(result[name][0] == "F16" for name in plain)
    assert load_json(out / "config.json") == {"dtype": "float16", "quantization_config": settings}
    assert any("labelled bfloat16" in note for note in report.notes)
    assert any("int64" in note for note in report.notes) == (method == "ascend")


def test_integer_compressed_tensors_are_kept_without_being_asked(tmp_path, out):
    settings = {
        "quant_method": "compressed-tensors",
        "config_groups": {"g": {"weights": {"type": "int"}}},
    }
    source = save_quantized(tmp_path, {"l.weight_packed": BYTES, "l.weight_scale": WIDE}, settings)
    convert(source, out)
    assert load(out / "model.safetensors") == load(source / "model.safetensors")


def test_an_ascend_description_names_the_quantized_tensors(tmp_path):
    save(tmp_path / "quant_model_weights.safetensors", {"a.clip": WIDE, "norm.weight": WIDE})
    save_json(tmp_path / "quant_model_description.json", {"a.clip": "W4A4", "norm.weight": "FLOAT"})
    save_json(tmp_path / "model.safetensors.index.json", {"weight_map": {"w": "gone.safetensors"}})
    assert kept_by(inspect(tmp_path)) == {"a.clip": "quantized"}


def test_under_an_unknown_method_even_a_lone_weight_may_be_packed(tmp_path, out):
    tensors = {"l.weight": DISGUISED, "model.norm.weight": floats([1])}
    source = save_quantized(tmp_path, tensors, {"quant_method": "novel"})
    assert kept_by(convert(source, out, keep_quantized=True)) == {"l.weight": "quantized"}
    assert kept_by(inspect(source / "model.safetensors")) == {"l.weight": "quantized"}


@pytest.mark.parametrize("pattern", ["vae", "vae/", "vae/*", "v*/w", "vae/model.safetensors/*"])
def test_a_pattern_selects_a_component(tmp_path, out, pattern):
    for part in ("unet", "vae"):
        save(tmp_path / "in" / part / "model.safetensors", {"w": floats([1])})
        save_json(tmp_path / "in" / part / "config.json", {"dtype": "bfloat16"})
    for option, code, dtype in (("keep", "F32", "float32"), ("copy", "BF16", "bfloat16")):
        convert(tmp_path / "in", out, force=True, **{option: pattern})
        for part, expected in (("unet", ("F16", "float16")), ("vae", (code, dtype))):
            written = load(out / part / "model.safetensors")["w"][0]
            assert (written, load_json(out / part / "config.json")["dtype"]) == expected


def test_flags_for_types_are_mended(model, out):
    save_json(model / "config.json", {"bf16": True, "fp16": False, "fp32": False})
    assert convert(model, out).notes == ()
    assert load_json(out / "config.json") == {"bf16": False, "fp16": True, "fp32": False}


@pytest.mark.parametrize(
    "setting",
    [
        {"use_bfloat16": True},
        {"bf16": {"enabled": 1}},
        {"precision": "amp_bf16"},
        {"dtype": "mstype.BFloat16"},
    ],
)
def test_any_other_request_for_bfloat16_is_noted(model, out, setting):
    quiet = {"_name_or_path": "a/b-bf16", "use_bf16": False}
    save_json(model / "config.json", {**setting, **quiet})
    (model / "predict.yaml").write_text("compute_dtype: bfloat16")
    first, second = convert(model, out).notes
    assert first.startswith(f"config.json also sets {min(setting)}")
    assert second.startswith("predict.yaml mentions bfloat16")
