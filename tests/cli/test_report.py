"""`ms-cast-v3 report`."""

import json
import os
import platform

from ms_cast_v3.cli import report

ONE_CASE = "--verify=--only cast --src bool --dst bool --elements 1"


def failed_build(host, name, text, age):
    log = host.tmp / f"ms_cast_v3_{name}" / "build.log"
    log.parent.mkdir()
    log.write_bytes(text.encode() + b"\xff\n")
    os.utime(log, (0, 10**9 - age))
    return log


def test_one_file_holds_the_facts_and_no_personal_names(host, monkeypatch):
    monkeypatch.setattr(platform, "node", lambda: "npu-7.corp.example")
    os.environ.update(USER="zhang.wei", ASCEND_OPP_PATH=f"{host.home}/Ascend/opp")
    failed_build(host, "old", "error: an older fault\n", age=100)
    lines = [
        "$ cmake --build /data/zhang.wei_work/project",
        *["compiling"] * 9,
        f"{host.home}/k.h:7: error: zhang.wei@npu-7 cannot read /home/li/include/a.h",
        "   7 | Cast(x)",
    ]
    failed_build(host, "new", "\n".join(lines), age=0)
    file = host.root / "report.json"

    assert host.run("report", file, ONE_CASE).status == 0

    content = json.loads(file.read_text())
    assert content["build_errors"] == [
        "$ cmake --build /data/USER_work/project",
        "~/k.h:7: error: USER@HOST cannot read ~/include/a.h",
        "   7 | Cast(x)\ufffd",
    ]
    assert content["system"]["variables"]["ASCEND_OPP_PATH"] == "~/Ascend/opp"
    assert {"MindSpore", "Chip", "CANN"} <= {
        each["topic"] for each in content["doctor"]["findings"]
    }
    assert (content["verify"]["checked"], content["verify"]["failures"]) == ({"cast": 1}, [])
    assert str(host.home) not in file.read_text()


def test_a_crash_is_reported_and_only_an_earlier_report_is_replaced(host, monkeypatch):
    crash = "import os, sys; print('WRONG  a case', file=sys.stderr); os._exit(9)"
    monkeypatch.setattr(report, "_COMMAND", crash)
    monkeypatch.chdir(host.root)
    for _ in range(2):
        assert host.run("report").status == 0
    content = json.loads((host.root / "ms_cast_v3-report.json").read_text())
    assert content["verify"]["output"] == ["WRONG  a case"]
    assert "status 9" in content["verify"]["error"]

    (host.root / "notes").write_text("mine")
    for words in (["notes"], ["absent/file"], ["new", "--build-log", "absent"]):
        assert host.run("report", *words).status == 1
    assert (host.root / "notes").read_text() == "mine"
