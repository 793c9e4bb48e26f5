"""Grows any must-gather into that of a larger, longer-lived cluster."""
import gzip
import io
import re
import tarfile
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

Member = tuple[str, bytes]

LOG_SHARE = 0.8  # of a large real archive's content; the rest is objects
ISO_DATE = re.compile(rb"20\d\d-\d\d-\d\d(?=T)")
NAMESPACED_YAML = re.compile(r"(?:^|/)namespaces/([^/]+)/.*\.yaml$")
UID_TAIL = re.compile(rb"(?<=-[0-9a-f]{4}-[0-9a-f]{6})[0-9a-f]{6}\b")
DATE_FORMS = ("%Y-%m-%d", "%b %d ", "I%m%d ", "W%m%d ", "E%m%d ")
YEARLESS_DAYS = 360  # a journal line further back would be read as this year's


def members(archive: Path) -> Iterator[Member]:
    """Each file, with a `.gz` one inflated."""
    with tarfile.open(archive) as tar:
        for entry in tar:
            if file := tar.extractfile(entry):
                data = file.read()
                yield entry.name, gzip.decompress(data) if is_log(entry.name) and data[:2] == b"\x1f\x8b" else data


def is_log(name: str) -> bool:
    return name.endswith((".log", ".log.gz", "_logs_kubelet.gz"))


def with_earlier_days(log: bytes, last_day: date, copies: int) -> bytes:
    def moved(copy: int) -> bytes:
        day, text = last_day - timedelta(copy * min(copies, YEARLESS_DAYS) // copies), log
        for form in DATE_FORMS:
            text = text.replace(last_day.strftime(form).encode(), day.strftime(form).encode())
        return UID_TAIL.sub(b"%06x" % copy, text) if copy else text

    return b"".join(moved(copy) for copy in reversed(range(copies)))


def twin(member: Member, namespace: str, number: int) -> Member:
    renamed = f"tenant{number}-{namespace}"
    name = member[0].replace(f"/{namespace}/", f"/{renamed}/")
    text = re.sub(rb"(?m)(name|namespace): %s$" % re.escape(namespace).encode(), rb"\1: " + renamed.encode(), member[1])
    return name, UID_TAIL.sub(b"%06x" % number, text)


def grown(archive: Path, size: float) -> Iterator[Member]:
    """Logs gain earlier days and namespaces gain twins, until the content is about `size` bytes."""
    log_bytes = sum(len(data) for name, data in members(archive) if is_log(name))
    object_bytes = sum(len(data) for name, data in members(archive) if NAMESPACED_YAML.search(name))
    copies = max(1, round(size * LOG_SHARE / max(log_bytes, 1)))
    twins = round(size * (1 - LOG_SHARE) / max(object_bytes, 1)) - 1
    days = (found[0] for name, data in members(archive) if is_log(name) and (found := ISO_DATE.search(data)))
    last_day = date.fromisoformat(max(days, default=b"2024-01-01").decode())
    for name, data in members(archive):
        if is_log(name) and data.endswith(b"\n"):
            data = with_earlier_days(data, last_day, copies)
        yield name, gzip.compress(data, 6, mtime=0) if is_log(name) and name.endswith(".gz") else data
        if namespaced := NAMESPACED_YAML.search(name):
            yield from (twin((name, data), namespaced[1], number) for number in range(twins))


def grow(archive: Path, size: float, out: Path) -> None:
    with tarfile.open(out, "w:gz", compresslevel=6, format=tarfile.GNU_FORMAT) as tar:
        for name, data in grown(archive, size):
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
