"""What `run` and `images` say about images."""

from collections import Counter
from collections.abc import Mapping

from regesta.cli.terminal import say
from regesta.inspect.wording import counted
from regesta.pipeline.images.report import ImageReport

_MOST_HOSTS = 10


def announce_downloads(counts: Mapping[str, int]) -> bool:
    say(f"To download: {counted(sum(counts.values()), 'image')} on {counted(len(counts), 'host')}.")
    for host, count in Counter(counts).most_common(_MOST_HOSTS):
        say(f"  {count:,} on {host}")
    return True


def print_images(report: ImageReport) -> None:
    counts = {
        "prepared": report.prepared,
        "downloaded": report.downloaded,
        "measured": report.measured,
        "at fault": sum(group.count for group in report.faults.values()),
        "left for later": report.waiting,
    }
    if done := ", ".join(f"{count:,} {word}" for word, count in counts.items() if count):
        say(f"images: {done}.")
    for cause, group in report.faults.items():
        say(f"  at fault, {group.count:,}: {cause}")
        for sample in group.samples:
            say(f"      {sample}")
    for line in report.notes:
        say(line)
