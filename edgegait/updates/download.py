"""Finds and downloads the fleet's release. python-tuf does all the checking."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import Protocol

from tuf.api import exceptions
from tuf.api.metadata import TargetFile
from tuf.ngclient import FetcherInterface, Updater

from edgegait.errors import EdgegaitError
from edgegait.storage.files import read_json
from edgegait.updates.release import LARGEST_RELEASE_BYTES, Release

_REASONS = {
    exceptions.ExpiredMetadataError: (
        "its metadata has expired, or this board's clock is wrong ({now})"
    ),
    exceptions.UnsignedMetadataError: "it is not signed by this fleet",
    exceptions.BadVersionNumberError: "it is older than what this door has seen",
    exceptions.LengthOrHashMismatchError: "a file is not the one that was signed",
    exceptions.DownloadLengthMismatchError: "a download is longer than it may be",
    exceptions.RepositoryError: "its metadata is malformed",
}


class PullError(EdgegaitError):
    """The server is silent, or will not give this file now."""


class MissingError(PullError):
    """The server has no such file."""


class Remote(Protocol):
    def chunks(self, path: str, offset: int = 0) -> Iterator[bytes]:
        """The server's file from `offset` on. Raises PullError."""


class RefusedError(EdgegaitError):
    """What the server offers cannot be trusted."""


class _Fetcher(FetcherInterface):
    """Fetches TUF's files, and keeps partial targets so that they resume after a restart.

    A target's name holds its hash, so a partial file cannot be mistaken for another version.
    """

    def __init__(self, remote: Remote, partial: Path) -> None:
        self._remote, self._partial = remote, partial

    def _fetch(self, url: str) -> Iterator[bytes]:
        try:
            yield from (
                self._resumed(url) if url.startswith("targets/") else self._remote.chunks(url)
            )
        except MissingError as error:
            raise exceptions.DownloadHTTPError(str(error), 404) from error

    def _resumed(self, url: str) -> Iterator[bytes]:
        with (self._partial / url.rpartition("/")[2]).open("a+b", buffering=0) as kept:
            kept.seek(0)
            yield from iter(lambda: kept.read(1 << 16), b"")
            for data in self._remote.chunks(url, kept.tell()):
                kept.write(data)
                yield data


class Download:
    """One session with the fleet's repository."""

    def __init__(self, folder: Path, root: str, remote: Remote) -> None:
        metadata, self._files, self._partial = (
            folder / name for name in ("metadata", "files", "partial")
        )
        for path in folder, metadata, self._files, self._partial:
            path.mkdir(0o700, exist_ok=True)
        fetcher = _Fetcher(remote, self._partial)
        self._tuf = Updater(
            str(metadata),
            "metadata/",
            str(self._files),
            "targets/",
            fetcher,
            bootstrap=root.encode(),
        )

    def release(self) -> Release | None:
        with self._checked():
            target = self._tuf.get_targetinfo("release.json")
            return read_json(self._obtain(target), Release) if target else None

    def files(self, release: Release) -> dict[str, Path]:
        with self._checked():
            targets = [
                target for name in release.files if (target := self._tuf.get_targetinfo(name))
            ]
            if (
                len(targets) < len(release.files)
                or sum(t.length for t in targets) > LARGEST_RELEASE_BYTES
            ):
                raise RefusedError("refused: it is incomplete, or larger than allowed")
            files = {target.path: self._obtain(target) for target in targets}
        for stale in {*self._files.iterdir(), *self._partial.iterdir()} - {*files.values()}:
            stale.unlink()
        return files

    def _obtain(self, target: TargetFile) -> Path:
        return Path(self._tuf.find_cached_target(target) or self._tuf.download_target(target))

    @contextmanager
    def _checked(self) -> Iterator[None]:
        try:
            yield
        except tuple(_REASONS) as error:
            for spoilt in self._partial.iterdir():
                spoilt.unlink()
            reason = next(text for kind, text in _REASONS.items() if isinstance(error, kind))
            now = datetime.now(timezone.utc).strftime("%Y-%m-%d %H:%M UTC")
            raise RefusedError(f"refused: {reason.format(now=now)}") from error
        except exceptions.DownloadError as error:
            raise PullError(str(error)) from error
