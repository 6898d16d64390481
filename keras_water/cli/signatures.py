"""`keras-water keygen`, `sign` and `verify`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import keras_water as kw
from keras_water.cli import options
from keras_water.errors import UsageError
from keras_water.progress import say

Folder = Annotated[Path, Argument(metavar="DIR", help="The folder of results.")]


def keygen(
    output: options.Output,
    curve: Annotated[str, Option(help="p256, or the NDR U-Net paper's weaker p192.")] = "p256",
    passphrase: Annotated[
        bool, Option("--passphrase", help="Ask for one, or read KERAS_WATER_PASSPHRASE.")
    ] = False,
) -> None:
    """Make a pair of keys for signing results."""
    from keras_water.signing.keys import ask_passphrase

    secret = ask_passphrase("new passphrase") if passphrase else None
    if passphrase and (not secret or secret != ask_passphrase("the same again")):
        raise UsageError("the passphrases are empty or differ; no key was made")
    private, public = kw.keygen(output, curve, secret)
    print(f"wrote {private} (keep it secret) and {public} (give it to whoever checks results)")


def sign(
    folder: Folder,
    key: Annotated[Path, Option(help="The private key.")],
    inputs: Annotated[
        list[Path] | None, Option("--input", exists=True, help="An input to record.")
    ] = None,
    model: Annotated[str | None, Option(help="The model to record.")] = None,
) -> None:
    """Sign every file in a folder."""
    print(f"wrote {kw.sign(folder, key, inputs=inputs or (), model=model)} and manifest.sig")


def verify(
    folder: Folder,
    key: Annotated[Path, Option(help="The signer's public key.")],
    inputs: Annotated[list[Path] | None, Option("--input", help="Must be a signed input.")] = None,
    model: Annotated[str | None, Option(help="Must be the signed model.")] = None,
) -> None:
    """Check that a folder is exactly what a key's owner signed."""
    result = kw.verify(folder, key, inputs=inputs or (), model=model)
    print(f"key fingerprint: SHA256:{result.fingerprint}")
    if result.manifest:
        models = [
            f"{entry['name']} {entry['sha256']}".strip() for entry in result.manifest["models"]
        ]
        print(_printable(f"model: {', '.join(models) or 'not stated'}"))
        print(_printable(f"stated time: {result.manifest['created']}"))
    for problem in result.problems:
        say(_printable(f"error: {problem}"))
    print(f"verified: {len(result.manifest['outputs'])} files" if result else "FAILED")
    raise Exit(0 if result else 1)


def _printable(text: str) -> str:
    """A stranger's file name must not be able to draw a verdict of its own on the terminal."""
    return "".join(c if c.isprintable() else "?" for c in text)
