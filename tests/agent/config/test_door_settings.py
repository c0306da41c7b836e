import msgspec
import pytest

from hushgate.config.door import DoorSettings


@pytest.mark.parametrize(
    ("tables", "named"),
    [
        ({"relay": {"pin": 17}, "buzzer": {"pin": 17}}, "buzzer.pin"),
        ({"relay": {"pin": 17, "pulse": 3}}, "pulse"),
        ({"relay": {"pin": 17, "pulse_seconds": float("nan")}}, "pulse_seconds"),
        ({"exit_button": {"pin": 4}}, "relay"),
        ({"name": "front\n"}, "name"),
        ({"wiegand": {"d0": "a", "d1": "a"}}, "d0"),
        ({"wiegand": {"d0": "a", "d1": "b", "bits": 37}}, "bits"),
        ({"osdp": {"device": "a"}}, "key_file"),
        ({"mqtt": {"host": "localhost", "topic": "a/#"}}, "topic"),
        ({"mqtt": {"host": "a..b"}}, "host"),
        ({"mqtt": {"host": "localhost", "ca_file": "ca"}}, "tls"),
        ({"mqtt": {"host": "localhost", "password_file": "p"}}, "username"),
        ({"hook": {"command": "echo hello"}}, "command"),
    ],
)
def test_a_mistake_is_named(tables, named):
    with pytest.raises(msgspec.ValidationError, match=named):
        msgspec.convert(tables, DoorSettings)
