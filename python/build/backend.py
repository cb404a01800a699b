"""The build backend: maturin's, after a step that adds the `tiebreak` command.

Maturin builds either an extension module or a program, and the wheel carries both. Cargo's options
among maturin's arguments, such as `--profile` and `--target`, apply to both. If TIEBREAK_COMMAND
names a command that is built already, the wheel carries that one.
"""

import argparse
import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import maturin

Settings = Mapping[str, Any] | None


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    command = Path(os.environ.get("TIEBREAK_COMMAND") or _build_command(config_settings))
    with _data_folder() as data:
        (data / "scripts").mkdir()
        shutil.copy(command, data / "scripts")
        return str(maturin.build_wheel(wheel_directory, config_settings, metadata_directory))


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    with _data_folder():
        return str(maturin.build_sdist(sdist_directory, config_settings))


@contextmanager
def _data_folder() -> Iterator[Path]:
    """It is removed afterwards, so that no later wheel can carry a stale command."""
    folder = Path(maturin.get_config()["data"])
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


def _build_command(settings: Settings) -> str:
    if not shutil.which("cargo"):
        raise SystemExit("building tiebreak needs Rust; install it, or install a built wheel")
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--profile", default="release")
    parser.add_argument("--target")
    parser.add_argument("--config", action="append", default=[])
    options, _ = parser.parse_known_args(maturin.get_maturin_pep517_args(settings))

    cargo = ["cargo", "build", "--locked", "--bin=tiebreak", f"--profile={options.profile}"]
    cargo += [f"--config={setting}" for setting in options.config]
    if options.target:
        cargo.append(f"--target={options.target}")
    printed = subprocess.check_output([*cargo, "--message-format=json-render-diagnostics"])
    messages = map(json.loads, printed.splitlines())
    return str(next(message["executable"] for message in messages if message.get("executable")))
