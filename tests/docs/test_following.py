"""Both READMEs and the guide work as written. What is meant for a card runs on stand-ins."""

import importlib.metadata
import os
import re
import subprocess
from pathlib import Path

import pytest

from simulator.build import REPOSITORY
from simulator.toolkit import create
from tests.docs import pages
from tests.route.simulated import SCRIPT, run_tests
from tests.support.host import isolated

COMMANDS = list(
    dict.fromkeys(
        line.partition("#")[0].strip()
        for page in pages.FOLLOWED
        for language, text in pages.blocks(page)
        if language == "sh"
        for line in text.splitlines()
    )
)


def starting(*starts):
    return [command for command in COMMANDS if command.startswith(starts)]


def bash(commands, folder):
    done = subprocess.run(
        ["bash", "-ec", "\n".join(commands)], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_every_block_and_command_is_of_a_kind_that_runs_here():
    assert {kind for page in pages.FOLLOWED for kind, _ in pages.blocks(page)} == {"sh", "python"}
    tools = (f"ms-cast-v3 {name}" for name in ("install", "verify", "inspect", "convert", "run"))
    # tests/models runs the example that needs mindone, and tests/amp the one under msrun.
    others = ("scripts/", "pip install", "source", "python examples/", "msrun")
    assert starting(*others, *tools) == COMMANDS


def test_ci_runs_the_scripts_and_they_install_the_extras():
    scripts = set(starting("scripts/")) - {"scripts/install_custom_op.sh"}
    assert scripts <= set((REPOSITORY / ".ci/run").read_text().splitlines())
    extras = importlib.metadata.metadata("ms_cast_v3").get_all("Provides-Extra")
    for command in starting("pip"):
        if " -r " in command:
            assert (REPOSITORY / command.split()[-1]).is_file()
            continue
        assert re.fullmatch(rf'pip install (\.|"\.\[({"|".join(extras)})\]")', command)


def test_the_python_blocks_on_the_cpu(tmp_path, monkeypatch, capsys):
    for index, page in enumerate(pages.FOLLOWED):
        (tmp_path / str(index)).mkdir()
        pages.run_python(page, tmp_path / str(index), monkeypatch)
    losses = list(map(float, re.findall(r"^loss (\S+)", capsys.readouterr().out, re.MULTILINE)))
    assert losses[-1] < losses[0]


def test_the_python_blocks_on_the_simulated_310p(subtests, tmp_path):
    tests = run_tests(subtests, tmp_path, Path(__file__).with_name("on_chip") / "following.py")
    assert len(tests) == len(pages.FOLLOWED)


def test_the_checkpoint_commands(tmp_path):
    pages.lay_out(tmp_path)
    assert "Weights only" in bash(starting("ms-cast-v3 inspect", "ms-cast-v3 convert"), tmp_path)
    assert (tmp_path / "SmolLM2-float16" / "model.safetensors").exists()


@pytest.mark.needs("cmake", "make")
def test_the_installing_commands(tmp_path):
    (toolkit,) = starting("source")
    with isolated(tmp_path) as host:
        create(host.root / "Ascend", "asc")
        os.environ["STAND_IN_CHIP"] = "310P3"
        # tests/install builds with the same flags. Here a ready package stands in for the build.
        commands = [toolkit.replace("/usr/local", str(host.root))]
        commands += [f"{install} --dry-run" for install in starting("ms-cast-v3 install")]
        commands += [f"{REPOSITORY}/{script} --dry-run" for script in starting("scripts/install")]
        commands += [f"ms-cast-v3 install --from {host.package_file(cann='9.1.0')}"]
        commands += [f"source {host.default_package}/bin/set_env.bash"]
        commands += ['echo "$ASCEND_CUSTOM_OPP_PATH"']
        assert bash(commands, tmp_path).splitlines()[-1].startswith(str(host.default_package))


def test_the_commands_that_use_the_card(tmp_path):
    pages.lay_out(tmp_path)
    (verify,), (generate,) = starting("ms-cast-v3 verify"), starting("python examples/generate")
    shortened = f"{SCRIPT} {verify} --src bfloat16 --dst float16 --elements 999"
    assert "Device: Ascend" in bash([shortened], tmp_path)
    assert re.search(r"^\w+$", bash([f"{SCRIPT} {generate} --tokens 2"], tmp_path), re.MULTILINE)


def test_the_unchanged_program_trains_only_under_run(tmp_path):
    pages.lay_out(tmp_path)
    (command,) = starting("ms-cast-v3 run")
    losses = re.findall(r"^loss (\S+)", bash([f"{SCRIPT} {command}"], tmp_path), re.MULTILINE)
    assert float(losses[-1]) < float(losses[0]) / 2
    plain = command.removeprefix("ms-cast-v3 run")
    assert "bfloat16" in bash([f"! {SCRIPT} {plain} 2>&1"], tmp_path).lower()
