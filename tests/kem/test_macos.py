"""What system.c asks of a Mac, against stand-ins for its calls."""

from amxgen.isa import Generation
from amxgen.machine import Cpu, build_image
from amxgen.machine.kem_library import INCLUDES, ROOT
from kem.support import HERE

FAMILIES = {"m1": 0x1B588BB3, "m3": 0xFA33415E}


def test_a_mac_is_asked_for_its_chip_and_for_independent_timing():
    sources, flags = (
        [ROOT / "src/system.c", HERE / "macos/answers.c"],
        ["-D__APPLE__", f"-I{HERE / 'macos'}", *INCLUDES],
    )
    built = build_image(sources, flags, keep=["answer", "amxkem_chip", "amxkem_set_independent_timing"])

    def ask(*answers):
        cpu = Cpu(built, Generation.M1)
        cpu.call("answer", *answers)
        chip = cpu.call("amxkem_chip").result
        were_on = [cpu.call("amxkem_set_independent_timing", on).result & 1 for on in (True, False, False)]
        return chip % 2**32, chip >> 32 & 1, were_on

    assert ask(FAMILIES["m3"], 0, 1) == (FAMILIES["m3"], 0, [0, 1, 0])
    assert ask(FAMILIES["m1"], 1, 0) == (FAMILIES["m1"], 1, [0, 0, 0])
    assert ask(-1, -1, -1) == (0, 0, [0, 0, 0])
