"""The error that a command reports in one line, with no traceback."""


class UncannyError(Exception):
    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


class SettingError(UncannyError):
    """A variable is malformed. To go on as if it were unset would hide the mistake."""
