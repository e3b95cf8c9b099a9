"""The fleet's TUF repository.

The offline keys sign the root and each release. The online key signs only the short-lived snapshot
and timestamp, so whoever takes the serving machine cannot make a release.
"""

from __future__ import annotations

import hashlib
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from securesystemslib.signer import CryptoSigner
from tuf.api.metadata import (
    Metadata,
    MetaFile,
    Root,
    Signed,
    Snapshot,
    TargetFile,
    Targets,
    Timestamp,
)

from edgegait.errors import InputError
from edgegait.fleet.protocol import Key
from edgegait.storage.files import locked, read_json, write_json, write_whole
from edgegait.updates.release import Release

_LIFE = {"root": 3650, "targets": 730, "snapshot": 7, "timestamp": 7}  # days
_RENEW_WITHIN = timedelta(days=6)


class _Offline(msgspec.Struct):
    root: Key
    targets: Key


def _signer(seed: bytes) -> CryptoSigner:
    return CryptoSigner(Ed25519PrivateKey.from_private_bytes(seed))


class Repository:
    def __init__(self, fleet: Path, offline_keys: Path | None = None) -> None:
        self.folder = fleet / "repository"
        self._offline_path, self._online_path = (
            offline_keys or fleet / "offline-keys.json",
            fleet / "online-key.json",
        )

    @property
    def first_root(self) -> str:
        return (self.folder / "metadata" / "1.root.json").read_text()

    def releases(self) -> list[Release]:
        """Oldest first."""
        found = (read_json(path, Release) for path in self.folder.glob("releases/*.json"))
        return sorted(found, key=lambda release: release.serial)

    def latest_release(self) -> Release:
        newest = max(
            self.folder.glob("releases/*.json"), key=lambda path: int(path.stem), default=None
        )
        return read_json(newest, Release) if newest else Release(0, 0)

    def expiries(self) -> dict[str, datetime]:
        """Of what only the offline keys can renew."""
        return {role: self._latest(role).expires for role in ("root", "targets")}

    def rotate(self) -> None:
        """Make new keys for every role; doors follow, since the old root key vouches for them."""
        with self._writing():
            is_first = not (self.folder / "metadata" / "1.root.json").exists()
            vouching = [] if is_first else [self._offline().root]
            keys, online = (
                _Offline(secrets.token_bytes(32), secrets.token_bytes(32)),
                secrets.token_bytes(32),
            )
            root = Root(
                version=1 if is_first else self._latest("root").version + 1,
                consistent_snapshot=True,
            )
            for role, seed in zip(_LIFE, (keys.root, keys.targets, online, online), strict=True):
                root.add_key(_signer(seed).public_key, role)
            if vouching:  # until the new root is in place, only the old key is worth anything
                self._offline_path.replace(
                    self._offline_path.with_suffix(f".{root.version - 1}.json")
                )
            write_json(self._offline_path, keys)
            write_json(self._online_path, online)
            self._publish(root, keys.root, *vouching)
            self._publish_targets({} if is_first else self._latest("targets").targets)

    def release(self, release: Release, new_files: dict[str, bytes]) -> None:
        """`new_files` holds those of the release's files that no earlier release had."""
        with self._writing():
            self._offline()
            for name, content in new_files.items():
                write_whole(self.folder / "files" / name, content)
            contents = {name: (self.folder / "files" / name).read_bytes() for name in release.files}
            contents["release.json"] = msgspec.json.encode(release)
            for name, content in contents.items():
                write_whole(
                    self.folder / "targets" / f"{hashlib.sha256(content).hexdigest()}.{name}",
                    content,
                )
            write_json(
                self.folder / "releases" / f"{release.serial}.json", release
            )  # first: it holds back the others
            self._publish_targets(
                {n: TargetFile.from_data(n, c, ["sha256"]) for n, c in contents.items()}
            )

    def renew(self) -> None:
        with self._writing():
            if self._latest("timestamp").expires - datetime.now(timezone.utc) < _RENEW_WITHIN:
                self._publish_timestamp()

    def _offline(self) -> _Offline:
        if not self._offline_path.exists():
            raise InputError(f"{self._offline_path} is missing; give the offline keys with --keys")
        keys = read_json(self._offline_path, _Offline)
        if (
            _signer(keys.targets).public_key.keyid
            not in self._latest("root").roles["targets"].keyids
        ):
            raise InputError(f"{self._offline_path} does not hold this fleet's present keys")
        return keys

    def _publish_targets(self, targets: dict[str, TargetFile]) -> None:
        self._publish(
            Targets(self._next_version("targets"), targets=targets), self._offline().targets
        )
        self._publish_timestamp()

    def _publish_timestamp(self) -> None:
        online = read_json(self._online_path, bytes)
        snapshot = Snapshot(
            self._next_version("snapshot"),
            meta={"targets.json": MetaFile(self._latest("targets").version)},
        )
        self._publish(snapshot, online)
        self._publish(Timestamp(snapshot.version, snapshot_meta=MetaFile(snapshot.version)), online)
        for version in self._versions("snapshot")[:-3]:
            (self.folder / "metadata" / f"{version}.snapshot.json").unlink()

    def _publish(self, signed: Signed, *seeds: bytes) -> None:
        signed.expires = datetime.now(timezone.utc) + timedelta(days=_LIFE[signed.type])
        metadata: Metadata[Any] = Metadata(signed)
        for seed in seeds:
            metadata.sign(_signer(seed), append=True)
        name = signed.type if isinstance(signed, Timestamp) else f"{signed.version}.{signed.type}"
        write_whole(self.folder / "metadata" / f"{name}.json", metadata.to_bytes())

    def _versions(self, role: str) -> list[int]:
        return sorted(
            int(path.name.split(".")[0]) for path in self.folder.glob(f"metadata/*.{role}.json")
        )

    def _next_version(self, role: str) -> int:
        """Counting from the clock keeps versions rising when an older back-up is restored."""
        return max(int(time.time()), *self._versions(role), 0) + 1

    def _latest(self, role: str) -> Any:
        name = role if role == "timestamp" else f"{self._versions(role)[-1]}.{role}"
        return Metadata.from_file(str(self.folder / "metadata" / f"{name}.json")).signed

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self.folder.mkdir(0o700, exist_ok=True)
        with locked(self.folder / "lock"):
            yield
