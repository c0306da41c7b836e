import random

from hushgate.crypto.receiving_keys import DEPTH, Node, ReceivingKeys


def test_erasing_keeps_every_later_key_and_no_earlier_one():
    chance, whole = random.Random(0), ReceivingKeys(bytes(32), b"", [Node(DEPTH, 0, bytes(32))])
    numbers = sorted(
        {0, 1, 2, 2**DEPTH - 1, *(chance.getrandbits(bits) for bits in range(2, 62, 5))}
    )
    keys = [whole.key_for(number) for number in numbers]
    assert len(set(keys)) == len(numbers)
    kept = whole
    for place, number in enumerate(numbers, 1):
        kept = kept.after(number)
        assert [kept.key_for(one) for one in numbers] == [None] * place + keys[place:]
        assert len(kept.nodes) <= DEPTH
