from hushgate.capture.keypad import INPUT_EVENT
from tests.simulators.doorway import RunningGate, wait_for
from tests.support import site_bytes

# From linux/input-event-codes.h: the top row, the numeric pad, and a telephone-style pad.
TOP_ROW = {**dict(zip("1234567890", range(2, 12), strict=True)), "\n": 28, "A": 30, "F": 33}
NUMERIC = dict(zip("0123456789*\n", [82, 79, 80, 81, 75, 76, 77, 71, 72, 73, 55, 96], strict=True))
PHONE = dict(zip("0123456789*\n", range(0x200, 0x20C), strict=True))


def enter(gate, keypad, line, keys=NUMERIC):
    before = len(gate.decisions)
    keypad.write(
        b"".join(
            INPUT_EVENT.pack(0, 0, 1, keys[key], down) for key in line + "\n" for down in (1, 0)
        )
    )
    return wait_for(lambda: gate.decisions[before:])[0]


def test_a_card_admits_only_those_it_is_enough_for(finger_site, keypad):
    finger_site.set_person("Ana", add=True, card="212:7041", card_alone=True)
    finger_site.set_person("loop", card="04af")
    with RunningGate(finger_site.folder, f"keypad:{keypad.name}") as gate:
        answers = [enter(gate, keypad, line, TOP_ROW) for line in ("04AF", "7041", "0013900673")]
        assert answers == ["card_not_enough", "unknown_card", "card"]
        wait_for(lambda: gate.pulses == 1)


def test_codes_are_hashed_and_throttled_across_a_restart(finger_site, keypad, run):
    assert run("person", "set", "Ana", "--add", "--code", input="4711\n").exit_code == 2
    for name in ("Ana", "Bo"):
        assert run("person", "set", name, "--add", "--code", input="47114711\n").exit_code == 0
    ana, bo = (finger_site.person(name).number for name in ("Ana", "Bo"))
    with RunningGate(finger_site.folder, f"keypad:{keypad.name}") as gate:
        assert enter(gate, keypad, f"{ana}*47114711", PHONE) == "code"
        assert enter(gate, keypad, "1*47114711") == "wrong_code"
        assert {enter(gate, keypad, f"{ana}*00000{n}") for n in range(5)} == {"wrong_code"}
    with RunningGate(finger_site.folder, f"keypad:{keypad.name}") as gate:
        assert enter(gate, keypad, f"{ana}*47114711") == "locked_out"
        assert enter(gate, keypad, f"{bo}*47114711") == "code"
    assert b"47114711" not in site_bytes(finger_site.folder)
    assert finger_site.person("Ana").code.startswith("1:$argon2id$")
    assert "argon2" not in run("list", "--json").stdout + run("person", "export", "Ana").stdout
