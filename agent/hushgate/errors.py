"""Every error Hushgate raises on purpose. None carries biometric data or a secret."""


class HushgateError(Exception):
    """A problem, a stable `reason` for programs, and the next step for people."""

    exit_code = 4

    def __init__(self, reason: str, problem: str, hint: str = "") -> None:
        super().__init__(reason, problem, hint)
        self.reason = reason
        self.problem = problem
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.problem} {self.hint}".strip()


class NoMatchError(HushgateError):
    """A sample that had to match did not."""

    exit_code = 1


class UsageError(HushgateError):
    """The request itself is wrong: a bad name, option or person."""

    exit_code = 2


class UnusableSampleError(HushgateError):
    """The sample cannot be read, or shows nothing good enough to encode."""

    exit_code = 3


class SiteError(HushgateError):
    """The store, key, settings or a model is damaged, changed or missing."""

    exit_code = 4


class RefusedError(HushgateError):
    """Policy forbids the request, such as enrolling one face under two names."""

    exit_code = 5
