"""A user's script that uses every name and attribute of the first release's API. It runs beside words.py."""

import os
from pathlib import Path

import numpy as np
from words import product

from amxgen import api


def main():
    assert "ntru_mul_509" in [one.name for one in api.kernels()]
    definition = api.find("words.py:product_8")
    assert isinstance(definition, api.Definition)
    assert (definition.name, definition.sizes, definition.doc[:3]) == ("product_8", {"depth": 8}, "out")

    a = np.arange(8 * 32).reshape(8, 32)
    for kernel in definition, product(depth=8), "words.py:product_8":
        run = api.run(kernel, {"a": a, "b": a}, choices={"loop": "plain"})
        assert isinstance(run, api.Run)
        assert run.mismatch is None
        assert run.outputs["out"][0, 1] % 4096 == run.expected["out"][0, 1] % 4096 == 2496
        assert run.watched["sums"][0].shape == (32, 32)

    api.write_model("m3", Path("written.json"))
    assert "amxgen-model" in Path("written.json").read_text()
    options = {"soc": "m1", "models": ["tuned.model.json"], "choices": {"loop": "rolled"}, "effort": "quick"}
    record, tuned = api.generate("words.py:product_8", "out", jobs=1, **options)
    assert isinstance(record, api.Record)
    assert (record.kernel, record.soc, tuned.soc, record.choices) == ("product_8", "m1", "tuned", {"loop": "rolled"})
    assert "m1" in record.valid_on
    assert record.scratch_bytes == 0
    figures = record.figures
    assert 0 < figures.lower_bound <= figures.cycles <= figures.spread[1]
    assert 0 < figures.work <= figures.cost
    assert figures.code_bytes > 0

    [result] = api.selftest("words.py:product_8", directory="out", soc="m1", jobs=1)
    assert isinstance(result, api.Result)
    assert (result.kernel, result.soc, result.verdict, result.failure) == ("product_8", "m1", "passed", None)

    [certificate] = api.audit("words.py:product_8", directory="out", soc="m1", jobs=1)
    assert isinstance(certificate, api.Certificate)
    assert (certificate.kernel, certificate.soc) == ("product_8", "m1")
    assert (certificate.accepted, certificate.status) == (True, "proved")
    for check in "equivalence", "correctness", "constant_time", "memory_and_abi":
        assert certificate.findings[check].status == "proved"
        assert certificate.findings[check].detail

    os.chdir("out")  # it has no ./generated, so the shipped catalogue is used
    comparison = api.compare("ntru_mul_509", soc="m1,m3", models=[], results=["../results.json"], html="page.html")
    assert isinstance(comparison, api.Comparison)
    assert (comparison.kernel, [side.soc for side in comparison.sides]) == ("ntru_mul_509", ["m1", "m3"])
    assert any("emulated" in note for note in comparison.notes)
    assert "ntru_mul_509" in Path("page.html").read_text(encoding="utf-8")
    side = comparison.sides[0]
    assert (side.record.soc, side.certificate, side.measured) == ("m1", None, [])
    for timing in side.scheduled, side.clean, side.paper:
        assert 0 < timing.lower_bound <= timing.cycles
        assert timing.bottleneck and timing.formulation
        assert 0 < timing.counts.work <= timing.counts.cost
    [there] = side.elsewhere
    assert (there.soc, there.obstacle, there.cycles > 0) == ("m3", None, True)
    assert side.published.cycles > 0 and side.published.machine

    assert "amxgen_emulate" in api.EMULATOR_SOURCE.read_text(encoding="utf-8")
    assert all(issubclass(kind, api.AmxgenError) for kind in (api.InputError, api.CheckError, api.ToolError))
    try:
        api.find("no_such_kernel")
    except api.InputError:
        print("done")


if __name__ == "__main__":
    main()
