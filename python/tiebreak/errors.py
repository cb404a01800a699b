"""Every exception that the package raises of its own. Each derives from `Error`."""


class Error(Exception):
    """The base of them all."""


class BadOptionError(Error, ValueError):
    """An argument cannot be used, such as an unknown hasher or a page size of zero."""


class BadDocumentError(Error, ValueError):
    """A document or an id cannot be given a key.

    `reason` says why. `row` is its place among the ids or actions, counted from 0, or None where
    only one was given.
    """

    def __init__(self, reason: str, row: int | None = None) -> None:
        super().__init__(reason, row)
        self.reason = reason
        self.row = row

    def __str__(self) -> str:
        return self.reason if self.row is None else f"row {self.row}: {self.reason}"


class BadIdError(BadDocumentError):
    """The id is missing, or is neither a non-empty string nor an integer."""


class KeyDiffersError(BadDocumentError):
    """The key's field already holds another value."""


class BadSearchError(Error, ValueError):
    """The search cannot be paged: its index, its sort or another part of its body is at fault."""


class CursorError(Error, ValueError):
    """The cursor is damaged, is not signed as it must be, or belongs to another search."""


class ExpiredError(CursorError):
    """The cursor's point in time is gone, or the order has changed. Start from the first page."""


class IncompleteError(Error):
    """Going on could skip or repeat a document, as when a shard fails or the count is off."""


class ServerError(Error):
    """The server refused a request, with this HTTP `status` and this `kind` of error."""

    def __init__(self, message: str, status: int, kind: str) -> None:
        super().__init__(message, status, kind)
        self.status = status
        self.kind = kind

    def __str__(self) -> str:
        return str(self.args[0])
