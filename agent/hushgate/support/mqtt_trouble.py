"""Names what keeps a broker from carrying messages, and the next step."""

import socket
import ssl

from hushgate.errors import SiteError

# Waiting does not mend these.
LASTING = frozenset({"broker_certificate", "broker_login"})
# OpenSSL's X509_V_ERR codes.
_OUT_OF_DATE = (9, 10)
_OTHER_NAME = (62, 64)
_LOGIN_REFUSALS = ("Bad user name or password", "Not authorized")


def unreachable(address: str, cause: str = "it does not answer") -> SiteError:
    hint = "Check that it runs, and `host` and `port` under [door.mqtt]."
    return SiteError("broker_offline", f"Cannot reach the broker at {address}: {cause}.", hint)


def not_connected(address: str, error: BaseException | None) -> SiteError:
    match error:
        case socket.gaierror():
            problem = f"Cannot find the host name of the broker {address}."
            hint = "Check `host` under [door.mqtt], and this machine's name server."
            return SiteError("broker_name", problem, hint)
        case ssl.SSLCertVerificationError():
            return _bad_certificate(address, error)
        case ssl.SSLError() | ConnectionResetError():
            return wrong_protocol(address)
        case OSError(strerror=str(cause)):
            return unreachable(address, cause.lower())
    return unreachable(address)


def _bad_certificate(address: str, error: ssl.SSLCertVerificationError) -> SiteError:
    if error.verify_code in _OTHER_NAME:
        flaw = "is for another host name"
        hint = "Set `host` under [door.mqtt] to a name in the certificate, or issue another."
    elif error.verify_code in _OUT_OF_DATE:
        flaw = "has expired or is not valid yet"
        hint = "Check this machine's clock, or renew the certificate."
    else:
        flaw = f"is not trusted ({error.verify_message})"
        hint = "Set `ca_file` under [door.mqtt] to the certificate of the authority that signed it."
    problem = f"The certificate of the broker {address} {flaw}."
    return SiteError("broker_certificate", problem, hint)


def wrong_protocol(address: str) -> SiteError:
    problem = f"The broker {address} hung up before the login."
    hint = "Check that `tls` under [door.mqtt] suits that port, and that it needs no client key."
    return SiteError("broker_protocol", problem, hint)


def refused(address: str, answer: str, username: str | None) -> SiteError:
    if answer not in _LOGIN_REFUSALS:
        return unreachable(address, f"it answers `{answer}`")
    what = "refuses the user name or password" if username else "needs a user name and password"
    hint = "Check `username` and `password_file` under [door.mqtt]."
    return SiteError("broker_login", f"The broker {address} {what}.", hint)


def denied(address: str, topics: str) -> SiteError:
    problem = f"The broker {address} takes the login, but does not pass on this user's messages."
    hint = f"In its access list (ACL), let this user read and write `{topics}`."
    return SiteError("broker_acl", problem, hint)


def limited(address: str, size: int) -> SiteError:
    problem = f"The broker {address} does not pass on a message of {size} bytes."
    hint = "Raise its limit: in mosquitto, `max_packet_size` and `message_size_limit`."
    return SiteError("broker_limit", problem, hint)
