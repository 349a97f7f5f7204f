"""`amxgen generate` as a user runs it, on a file of their own outside the checkout."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from amxgen.isa import Generation
from amxgen.models import M3, save_model
from lines import line_of

SOURCE = '''\
from amxgen.dsl import i8, i32, kernel, outer


@kernel
def mine(k):
    """out = aᵀ·b, from 8-bit inputs to 32-bit sums."""
    out = k.output("out", 16, 64, dtype=i32)
    a, b = k.input("a", 12, 64, dtype=i8), k.input("b", 12, 64, dtype=i8)
    k.spec(lambda a, b: a[:, :16].T @ b)
    tile = k.tile(i32, factors=i8)
    if k.choice("order", "up", "down", "odd") == "odd":
        k.unmeasured("nobody has timed it")
    for i in k.loop(12):
        tile += outer(a[i], b[i])
    for r in k.loop(16):
        out[r] = tile.wide_row(r)
'''
QUICK = ("--effort", "quick", "--jobs", 1)


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(SOURCE)
    return tmp_path / "mine.py"


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}


def test_a_users_kernel_comes_out_for_both_socs_and_nothing_else_is_written(amxgen, mine, tmp_path):
    result = amxgen("generate", "mine.py", "--json", *QUICK)
    assert result.returncode == 0, result.stderr
    outputs = {f"generated/{soc}/mine{end}" for soc in ("m1", "m3") for end in (".S", ".c", ".h", ".schedule.json")}
    assert set(files(tmp_path)) == outputs | {"mine.py"}
    m1, _ = json.loads(result.stdout)["kernels"]
    assert m1["valid_on"] == ["m1", "m2", "m3", "m4"]
    assert m1["modelled"]["lower_bound"] <= m1["modelled"]["cycles"] <= m1["modelled"]["clean_cycles"]
    verdicts = [variant["verdict"].partition(":")[0] for variant in m1["search"]["variants"]]
    assert verdicts == ["won", "pruned", "not measured, so only built on request"]


def test_the_same_bytes_whatever_the_hash_seed_job_count_or_line_ends(amxgen, mine, tmp_path):
    saved = tmp_path / "mes données" / "mine.py"
    saved.parent.mkdir()
    saved.write_bytes(b"\xef\xbb\xbf" + SOURCE.replace("\n", "\r\n").encode())
    for seed, jobs, source in ((1, 1, mine), (2, 2, saved)):
        environment = os.environ | {"PYTHONHASHSEED": str(seed)}
        arguments = (source, "--no-cache", "--choose", "order=up", "--jobs", jobs, "--out", f"out {seed}")
        assert "Modelled cycles saved: " in amxgen("generate", *arguments, env=environment).stdout
    assert files(tmp_path / "out 1") == files(tmp_path / "out 2")


def test_a_kernel_file_may_have_the_name_of_a_standard_module(mine, tmp_path):
    mine.rename(tmp_path / "signal.py")
    command = [sys.executable, "-P", "-m", "amxgen", "generate", "signal.py", "--effort", "quick", "--jobs", "2"]
    result = subprocess.run([*command, "--no-cache"], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


def test_a_flagged_variant_is_built_on_request_and_says_so(amxgen, mine):
    result = amxgen("generate", mine, "--soc", "M1", "--choose", "order=odd", *QUICK)
    assert "† Outside what the measurements cover: nobody has timed it" in result.stdout


def test_a_model_file_adds_a_chip(amxgen, mine, tmp_path):
    save_model(replace(M3, name="m4pro", generation=Generation.M4), tmp_path / "chip.json")
    assert amxgen("generate", mine, "--model", "chip.json", *QUICK).returncode == 0
    assert "amx_mine_m4pro_raw" in (tmp_path / "generated/m4pro/mine.h").read_text()
    assert amxgen("generate", "--check", mine, "--model", "chip.json").returncode == 0
    save_model(replace(M3.with_values(window=21), name="m4pro", generation=Generation.M4), tmp_path / "chip.json")
    assert "the model has changed" in amxgen("generate", "--check", mine, "--model", "chip.json").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["saber_matvek_2"], "did you mean 'saber_matvec_2'"),
        (["saber_matvec_2", "--soc", "m33"], "did you mean 'm3'"),
        (["absent.py"], "absent.py: no such file"),
        (["saber_matvec_2", "--choose", "ways"], "NAME=VALUE"),
    ],
)
def test_bad_arguments_get_a_message_and_status_2(amxgen, tmp_path, arguments, message):
    result = amxgen("generate", *arguments)
    assert (result.returncode, files(tmp_path)) == (2, {})
    assert message in result.stderr


@pytest.mark.parametrize(
    ("old", "new", "status", "message"),
    [
        ("a[i], b[i]", "a[i + 1], b[i]", 2, f"mine.py:{line_of(SOURCE, 'tile +=')}: the subscript of 'a'"),
        (".T @ b)", ".T @ b + 1)", 1, f"mine.py:{line_of(SOURCE, 'out[r] =')}: out[0][0] is"),
    ],
    ids=["mistake", "wrong specification, with the schedule cached"],
)
def test_a_failed_run_leaves_the_output_whole(amxgen, mine, tmp_path, old, new, status, message):
    assert amxgen("generate", mine, "--soc", "m1", *QUICK).returncode == 0
    before = files(tmp_path / "generated")
    mine.write_text(SOURCE.replace(old, new))
    result = amxgen("generate", mine, "--soc", "m1", *QUICK)
    assert (result.returncode, files(tmp_path / "generated")) == (status, before)
    assert message in result.stderr


def group_members(group):
    """The command line of each living process of the group, by its id."""
    # Without -ww, ps cuts each line to COLUMNS, which pytest's workers set.
    listing = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,pgid=,stat=,args="], text=True)
    rows = (line.split() for line in listing.splitlines())
    return {pid: " ".join(args) for pid, pgid, state, *args in rows if pgid == str(group) and state[0] != "Z"}


@pytest.mark.skipif(not shutil.which("ps"), reason="needs ps")
def test_ctrl_c_leaves_no_child_and_no_file(mine, tmp_path):
    shutil.copy(Path(__file__).parents[1] / "cases" / "scheduling" / "cliff.py", mine)  # it has work for a solver
    command = [sys.executable, "-m", "amxgen", "generate", mine, "--no-cache", "--effort", "thorough", "--jobs", "2"]
    process = subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    )
    while not any("solve.process" in line for line in group_members(process.pid).values()):
        assert process.poll() is None
        time.sleep(0.05)
    # Python's own helper ends just after the command. It is known by its id, since an ending process has no name.
    trackers = {pid for pid, line in group_members(process.pid).items() if "resource_tracker" in line}
    os.killpg(process.pid, signal.SIGINT)
    _, errors = process.communicate()  # returns only when every child that shares the pipe has gone
    assert process.returncode == 130
    assert "Traceback" not in errors
    assert not {pid: line for pid, line in group_members(process.pid).items() if pid not in trackers}
    assert set(files(tmp_path)) == {"mine.py"}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (
            lambda folder: edit(folder / "generated/m1/mine.S", "  ret\n", "  nop\n  ret\n"),
            "differs from what its record",
        ),
        (lambda folder: edit(folder / "generated/m1/mine.schedule.json", '"work": ', '"work": 1'), "edited since"),
        (lambda folder: edit(folder / "mine.py", "loop(12)", "loop(11, -1, -1)"), "the clean source has changed"),
        (lambda folder: (folder / "generated/m1/mine.h").unlink(), "No such file"),
    ],
    ids=["assembly", "record", "source", "missing"],
)
def test_check_fails_on_what_is_stale_or_edited_and_its_command_mends_it(amxgen, mine, tmp_path, spoil, problem):
    amxgen("generate", "mine.py", "--soc", "m1", *QUICK)
    spoil(tmp_path)
    result = amxgen("generate", "--check", "mine.py", "--soc", "m1")
    assert result.returncode == 1
    assert problem in result.stdout
    command = result.stdout.split("mend it with: amxgen ")[1].splitlines()[0]
    assert command == "generate mine.py:mine --soc m1 --effort quick"
    assert amxgen(*command.split(), "--jobs", 1).returncode == 0
    assert amxgen("generate", "--check", "mine.py", "--soc", "m1").returncode == 0


def test_check_tells_a_mistake_in_the_source_from_a_stale_file(amxgen, tmp_path):
    assert amxgen("new", "mine").returncode == 0
    path = tmp_path / "mine.py"
    assert amxgen("generate", path, "--soc", "m1", "--effort", "quick").returncode == 0
    path.write_text(path.read_text().replace("k.tile(", "k.tyle("))
    result = amxgen("generate", path, "--soc", "m1", "--check")
    assert (result.returncode, "tyle" in result.stderr) == (2, True)


IN_A_FINALISER = "weakref.finalize(set(), os.kill, os.getpid(), 15); time.sleep(60)"
IN_THE_HOOK = (
    "lambda frame, *_: frame.f_code is getattr(sys.unraisablehook, '__code__', 0) and os.kill(os.getpid(), 15)"
)


@pytest.mark.parametrize(
    "body",
    ["os.kill(os.getpid(), 15)", IN_A_FINALISER, f"sys.setprofile({IN_THE_HOOK}); {IN_A_FINALISER}"],
    ids=["in the kernel", "in a finaliser", "again while that is handled"],
)
def test_a_worker_that_is_ended_while_it_traces_does_not_blame_the_kernel(amxgen, tmp_path, body):
    ended = f"import os, sys, time, weakref\nfrom amxgen.dsl import *\n@kernel(n=(1, 2))\ndef f(k, n):\n    {body}\n"
    (tmp_path / "ended.py").write_text(ended)
    result = amxgen("generate", "ended.py", "--jobs", "2")
    assert (result.returncode, "a worker process died" in result.stderr) == (3, True)
