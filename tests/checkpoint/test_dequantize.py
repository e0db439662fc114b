"""FP8 and FP4 layouts, against ml_dtypes' elements and NumPy's float32 arithmetic."""

import json

import ml_dtypes
import numpy as np
import pytest

from ms_cast_v3.checkpoint import CheckpointError, TensorOverflowError, convert, inspect
from ms_cast_v3.checkpoint._quantized import scaled
from ms_cast_v3.checkpoint._read import list_weights
from tests.checkpoint.files import (
    CODES,
    INDEX,
    SHARDS,
    floats,
    load,
    load_json,
    save,
    save_json,
    save_quantized,
    stored,
)

ELEMENTS = {
    "F8_E4M3": ml_dtypes.float8_e4m3fn,
    "F8_E5M2": ml_dtypes.float8_e5m2,
    "F8_E8M0": ml_dtypes.float8_e8m0fnu,
    "U8": ml_dtypes.float8_e8m0fnu,
    "F16": np.float16,
    "BF16": ml_dtypes.bfloat16,
    "F32": np.float32,
}
E2M1 = np.float32([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])
BLOCK_FP8 = {"quant_method": "fp8", "fmt": "e4m3", "weight_block_size": [16, 32]}
FP8, MODELOPT = {"quant_method": "fp8"}, {"quant_method": "modelopt"}


def compressed(**weights):
    groups = {"group_0": {"weights": {"type": "float", **weights}}}
    return {"quant_method": "compressed-tensors", "config_groups": groups, "transform_config": {}}


def codes(code, *shape):
    bits = np.random.default_rng(shape).integers(0, 256, shape, np.uint8)
    if code.startswith("F8"):
        bits[~np.isfinite(bits.view(ELEMENTS[code]))] = 1
    return code, bits


def scales(code, *shape):
    values = np.exp2(np.random.default_rng([1, *shape]).uniform(-8, -1, shape))
    array = np.array(values, ELEMENTS[code])
    return code, array.view(f"u{array.itemsize}")


def values(tensor):
    code, bits = tensor
    return bits.view(ELEMENTS[code]).astype(np.float32)


def code_values(tensor):
    code, bits = tensor
    if code.startswith("F8"):
        return values(tensor)
    return E2M1[np.stack([bits & 15, bits >> 4], -1)].reshape(*bits.shape[:-1], -1)


def product(weight, grid, block):
    q = code_values(weight)
    spread = grid.repeat(block[0], -2).repeat(block[1], -1)
    return q * spread[..., : q.shape[-2], : q.shape[-1]]


def assert_holds(path, expected, dtype="float16"):
    result = expected.astype(ELEMENTS[CODES[dtype]])
    assert load(path) == {"l.weight": (CODES[dtype], result.shape, result.tobytes())}
    return result


@pytest.fixture(autouse=True)
def _small_bands(monkeypatch):
    monkeypatch.setattr(scaled, "BAND_VALUES", 1000)


E4M3, NIBBLES = codes("F8_E4M3", 40, 96), codes("U8", 40, 48)
INV, SCALE, MX = "weight_scale_inv", "weight_scale", scales("U8", 40, 3)


def case(config, scale_name, scale, block, weight=E4M3, name="weight"):
    return config, {f"l.{name}": weight, f"l.{scale_name}": scale}, block


LAYOUTS = {
    "deepseek": case(BLOCK_FP8, INV, scales("F32", 3, 3), (16, 32), codes("F8_E4M3", 37, 70)),
    "qwen": case(BLOCK_FP8, INV, scales("BF16", 3, 3), (16, 32)),
    "experts": case(BLOCK_FP8, INV, scales("F16", 2, 2, 2), (16, 32), codes("F8_E4M3", 2, 20, 33)),
    "v4": case(BLOCK_FP8, "scale", scales("F8_E8M0", 3, 3), (16, 32)),
    "v4-experts": case(BLOCK_FP8, "scale", ("F8_E8M0", MX[1]), (1, 32), ("I8", NIBBLES[1])),
    "tensor": case(FP8, INV, scales("BF16"), (40, 96)),
    "e5m2": case(FP8, SCALE, scales("F32", 1), (3, 5), codes("F8_E5M2", 3, 5)),
    "per-expert": case(FP8, SCALE, scales("F32", 3), (3, 5), codes("F8_E4M3", 3, 3, 5)),
    "mistral": case(FP8, "qscale_weight", scales("BF16"), (40, 96)),
    "channel": case(compressed(), SCALE, scales("BF16", 40, 1), (1, 96)),
    "group": case(compressed(group_size=48), SCALE, scales("F32", 40, 2), (1, 48)),
    "block": case(compressed(block_structure=[32.0, 64.0]), SCALE, scales("F32", 2, 2), (32, 64)),
    "fbgemm-experts": case(
        {"quant_method": "fbgemm_fp8"},
        SCALE,
        scales("F32", 2, 1, 5),
        (5, 1),
        codes("F8_E4M3", 2, 5, 5),
    ),
    "modelopt-channel": case(
        {"quant_algo": "FP8_PER_CHANNEL_PER_TOKEN"}, SCALE, scales("F32", 40), (1, 96)
    ),
    "modelopt-block": case(
        {"quant_algo": "FP8_PB_WO"},
        SCALE,
        scales("F32", 2, 1, 1, 1),
        (128, 128),
        codes("F8_E4M3", 130, 20),
    ),
    "mxfp8": case({"quant_method": "mxfp8"}, INV, MX, (1, 32)),
    "compressed-mxfp8": case(compressed(), SCALE, MX, (1, 32)),
    "compressed-mxfp4": case(compressed(), SCALE, MX, (1, 32), NIBBLES, "weight_packed"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_code_times_scale(tmp_path, out, layout):
    config, tensors, block = LAYOUTS[layout]
    source, (weight, scale) = save_quantized(tmp_path, tensors, config), tensors.values()
    *stack, rows, _ = weight[1].shape
    expected = product(weight, values(scale).reshape(*stack, -(-rows // block[0]), -1), block)
    for dtype in ("float16", "bfloat16", "float32"):
        report = convert(source, out, dtype, force=True)
        result = assert_holds(out / "model.safetensors", expected, dtype)
        assert report.values == expected.size
        assert report.changed == np.count_nonzero(result.astype(np.float32) != expected)
        assert load_json(out / "config.json") == {"dtype": dtype}
    assert inspect(source, "float32").tensors == report.tensors
    (listed,) = list_weights(source)
    assert listed.dequantized("float32").tobytes() == expected.tobytes()
    if listed.block:
        assert np.array_equal(listed.bits(), weight[1])
        assert np.array_equal(product(weight, listed.scale(), listed.block), expected)


@pytest.mark.parametrize(
    ("config", "names", "combine"),
    [
        ({"quant_algo": "NVFP4"}, ("weight", "weight_scale_2"), np.multiply),
        (compressed(group_size=16), ("weight_packed", "weight_global_scale"), np.divide),
    ],
)
def test_nvfp4_in_both_conventions(tmp_path, out, config, names, combine):
    scale, overall = scales("F8_E4M3", 40, 6), scales("F32")
    tensors = {f"l.{names[0]}": NIBBLES, "l.weight_scale": scale, f"l.{names[1]}": overall}
    source = save_quantized(tmp_path, {**tensors, "l.input_global_scale": overall}, config)
    convert(source, out, "float32")
    expected = product(NIBBLES, combine(values(scale), values(overall)), (1, 16))
    assert_holds(out / "model.safetensors", expected, "float32")


@pytest.mark.parametrize("band", [1 << 20, 50 * 160])
def test_gpt_oss_is_transposed_even_when_square(tmp_path, out, monkeypatch, band):
    monkeypatch.setattr(scaled, "TALL_BAND_VALUES", band)
    blocks, scale = codes("U8", 2, 160, 5, 16), scales("U8", 2, 160, 5)
    tensors = {"l.weight_blocks": blocks, "l.weight_scales": scale}
    convert(save_quantized(tmp_path, tensors, {"quant_method": "mxfp4"}), out)
    expected = product(("U8", blocks[1].reshape(2, 160, 80)), values(scale), (1, 32))
    assert_holds(out / "model.safetensors", expected.transpose(0, 2, 1))


def test_the_result_is_a_plain_model_though_scales_lie_in_another_shard(tmp_path, out):
    source, scale, one = tmp_path / "in", scales("F32", 40, 1), floats([1], "float32")
    first = {"l.weight": E4M3, "l.bias": floats([2]), "norm.scale": floats([3])}
    second = {"l.weight_scale": scale, "l.input_scale": one, "attention.k_scale": one}
    weight_map = {**dict.fromkeys(first, SHARDS[0]), **dict.fromkeys(second, SHARDS[1])}
    save(source / SHARDS[0], first, {"format": "pt"})
    save(source / SHARDS[1], second)
    save_json(source / INDEX, {"metadata": {"total_parameters": 1}, "weight_map": weight_map})
    save_json(source / "config.json", {"text_config": {"quantization_config": MODELOPT}})
    save_json(source / "hf_quant_config.json", {"quantization": {"quant_algo": "FP8"}})
    convert(source, out, keep="l.weight")
    expected = product(E4M3, values(scale), (1, 96))
    assert load(out / SHARDS[0]) == {
        "l.weight": stored(("F32", expected)),
        "l.bias": stored(floats([2], "float16")),
        "norm.scale": stored(floats([3], "float16")),
    }
    assert load_json(out / INDEX) == {
        "metadata": {"total_parameters": 3842, "total_size": 3840 * 4 + 4},
        "weight_map": dict.fromkeys(first, SHARDS[0]),
    }
    assert load_json(out / "config.json") == {"text_config": {}}
    assert not (out / "hf_quant_config.json").exists()


@pytest.mark.parametrize("scale", [2.0**8, 2.0**127])
def test_a_product_beyond_the_target_or_beyond_float32_overflows(tmp_path, out, scale):
    weight = "F8_E4M3", np.uint8([[0x7E, 0xFE, 0]])
    source = save_quantized(tmp_path, {"l.weight": weight, "l.weight_scale": floats(scale)}, FP8)
    with pytest.raises(TensorOverflowError, match=r"l\.weight: 2 values"):
        convert(source, out)
    assert convert(source, out, saturate=True).overflowed == 2
    assert_holds(out / "model.safetensors", np.float32([[65504, -65504, 0]]))


def test_the_round_mode_applies_to_the_product(tmp_path, out):
    tensors = {
        "l.weight": ("F8_E4M3", np.uint8([[0x38]])),
        "l.weight_scale": floats(1 + 2**-20, "float32"),
    }
    convert(save_quantized(tmp_path, tensors, FP8), out, round_mode="ceil")
    assert_holds(out / "model.safetensors", np.float32([[1 + 2**-10]]))


PAIR = {"l.weight": E4M3, "l.weight_scale": scales("F32", 40, 1)}


@pytest.mark.parametrize(
    ("tensors", "config", "cause"),
    [
        ({"l.weight": E4M3}, BLOCK_FP8, "'l.weight'.* has no scale"),
        ({"l.weight": E4M3, "l.weight_scale_inv": scales("F32", 2, 3)}, BLOCK_FP8, "no scale"),
        ({"l.weight": E4M3, "l.weight_scale_inv": scales("F32", 1, 1)}, BLOCK_FP8, "no scale"),
        ({"l.weight": E4M3, "l.weight_scale_inv": scales("F32", 2, 3)}, FP8, "no scale"),
        ({**PAIR, "l.weight": ("F8_E4M3FNUZ", E4M3[1])}, FP8, "no scale"),
        ({"l.weight": NIBBLES, "l.weight_scale": scales("F8_E4M3", 40, 6)}, MODELOPT, "no scale"),
        ({**PAIR, "l.pre_quant_scale": scales("BF16", 96)}, MODELOPT, "pre_quant_scale"),
        ({**PAIR, "l.weight_zero_point": codes("F8_E4M3", 40, 1)}, compressed(), "zero_point"),
        ({**PAIR, "l.weight_g_idx": ("I32", np.zeros(96, np.int32))}, compressed(), "g_idx"),
        ({**PAIR, "m.weight_scale": scales("BF16")}, FP8, "'m.weight_scale'.* no place"),
        (
            {"l.weight": codes("F8_E4M3", 2, 5, 5), "l.weight_scale": scales("F32", 2, 5)},
            FP8,
            "fit it in two ways",
        ),
        (
            {"l.weight": codes("F8_E4M3", 1, 2**21 + 1), "l.weight_scale": scales("F32")},
            FP8,
            "longer than the limit of 2,097,152 values",
        ),
        (PAIR, {**FP8, "weight_block_size": ["1", 96]}, "not two whole numbers"),
        (PAIR, {"quant_algo": "NVFP4_AWQ"}, "NVFP4_AWQ"),
        (PAIR, {**compressed(), "transform_config": {"config_groups": {"u": 1}}}, "rotations"),
        (PAIR, {"quant_method": "novel"}, "'novel' is not known"),
    ],
)
def test_what_is_not_recognised_is_refused_and_the_advice_is_safe(
    tmp_path, out, tensors, config, cause
):
    source = save_quantized(tmp_path, {**tensors, "norm.weight": floats([1])}, config)
    with pytest.raises(CheckpointError, match=f"{cause}.*keep_quantized=True"):
        convert(source, out)
    with pytest.raises(CheckpointError, match=cause):
        list_weights(source)
    assert "needs --keep-quantized" in inspect(source).notes[0]
    convert(source, out, keep_quantized=True)
    expected = {**tensors, "norm.weight": floats([1], "float16")}
    assert load(out / "model.safetensors") == {name: stored(t) for name, t in expected.items()}
    assert load_json(out / "config.json")["quantization_config"] == config


def test_copying_one_quantized_weight_keeps_the_model_quantized(tmp_path, out):
    source = save_quantized(tmp_path, {**PAIR, "m.weight": E4M3, "m.weight_scale": floats(2)}, FP8)
    convert(source, out, copy="l.weight")
    assert load(out / "model.safetensors") == load(source / "model.safetensors")
    assert load_json(out / "config.json") == load_json(source / "config.json")


@pytest.mark.parametrize(
    ("scale_name", "scale", "block", "more"),
    [
        (SCALE, scales("F32", 40, 1), (1, 96), {}),
        (INV, scales("F32", 1, 1), (40, 96), {}),
        ("scale_weight", scales("F32"), (40, 96), {"scaled_fp8": codes("F8_E4M3", 2)}),
    ],
    ids=["rows", "one block", "ComfyUI"],
)
def test_a_lone_file_whose_tensors_show_the_scheme(tmp_path, out, scale_name, scale, block, more):
    convert(save(tmp_path / "in", {"l.weight": E4M3, f"l.{scale_name}": scale, **more}), out)
    assert_holds(out, product(E4M3, values(scale).reshape(-1, 1), block))


def test_comfyui_s_markers_give_bytes_their_type_or_refuse_them(tmp_path, out):
    def file(form):
        marker = np.frombuffer(json.dumps({"format": form}).encode(), np.uint8)
        tensors = {**PAIR, "l.weight": ("U8", E4M3[1]), "l.comfy_quant": ("U8", marker)}
        return save(tmp_path / form, tensors)

    with pytest.raises(CheckpointError, match=r"ComfyUI's format for 'l\.weight' is not known"):
        convert(file("nvfp4"), out)
    convert(file("float8_e4m3fn"), out)
    assert_holds(out, product(E4M3, values(PAIR["l.weight_scale"]), (1, 96)))


def test_a_lone_file_that_was_cast_whole_has_no_scales(tmp_path, out):
    tensors = {"l.weight": E4M3, "l.bias": codes("F8_E5M2", 40)}
    convert(save(tmp_path / "in", tensors), out, "float32")
    assert load(out) == {name: stored(("F32", values(each))) for name, each in tensors.items()}


def test_a_lone_file_that_shows_no_scheme_fails_unless_it_is_kept(tmp_path, out):
    source = save(tmp_path / "in", {"l.weight": E4M3, "norm.weight": floats([1])})
    with pytest.raises(CheckpointError, match=r"no config names the method.*keep_quantized=True"):
        convert(source, out)
    for report in (inspect(source), convert(source, out, keep_quantized=True)):
        assert "1 tensor is not cast (quantized)" in report.verdict
        assert "exactly" not in report.verdict


def test_each_layer_of_a_mixed_model_has_its_own_layout(tmp_path, out):
    grid, overall = scales("F8_E4M3", 40, 6), scales("F32")
    config = compressed(block_structure=[16, 32])
    config["config_groups"]["group_1"] = {"weights": {"type": "float", "group_size": 16}}
    rows, blocks = scales("BF16", 40, 1), scales("F32", 3, 3)
    tensors = {
        **{"rows.weight": E4M3, "rows.weight_scale": rows},
        **{"blocks.weight": E4M3, "blocks.weight_scale": blocks},
        **{"nv.weight_packed": NIBBLES, "nv.weight_scale": grid, "nv.weight_global_scale": overall},
    }
    convert(save_quantized(tmp_path, tensors, config), out, "float32")
    expected = {
        "rows.weight": product(E4M3, values(rows), (1, 96)),
        "blocks.weight": product(E4M3, values(blocks), (16, 32)),
        "nv.weight": product(NIBBLES, values(grid) / values(overall), (1, 16)),
    }
    assert load(out / "model.safetensors") == {k: stored(("F32", v)) for k, v in expected.items()}


@pytest.mark.parametrize("rows", [8, 16])
def test_fbgemm_s_experts_have_a_scale_for_each_column_even_when_square(tmp_path, out, rows):
    weight, scale = codes("F8_E4M3", 2, rows, 8), scales("F32", 2, 8, 1)
    tensors = {"l.weight": weight, "l.weight_scale": scale}
    convert(save_quantized(tmp_path, tensors, {"quant_method": "fbgemm_fp8"}), out)
    assert_holds(out / "model.safetensors", values(weight) * values(scale).swapaxes(1, 2))


def test_modelopt_s_fused_nvfp4_experts_are_stored_transposed(tmp_path, out):
    weight, grid, overall = codes("U8", 2, 16, 5), scales("F8_E4M3", 2, 2, 5), scales("F32")
    tensors = {"l.weight": weight, "l.weight_scale": grid, "l.weight_scale_2": overall}
    convert(save_quantized(tmp_path, tensors, {"quant_algo": "NVFP4"}), out, "float32")
    scale = (values(grid) * values(overall)).swapaxes(1, 2)
    expected = product(("U8", weight[1].swapaxes(1, 2)), scale, (1, 16)).swapaxes(1, 2)
    assert_holds(out / "model.safetensors", expected, "float32")
