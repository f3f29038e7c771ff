"""What a run over a corpus did."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, Self

from lexloom.datasets.records import Findings
from lexloom.datasets.summary import counted, describe_layouts, describe_skipped, in_plural

_UNKNOWN = "The model found nothing that it knows in {:,} of them, so those results mean little."
_ESCAPED = "Put ' before {} that a spreadsheet would run as a formula. --verbatim turns that off."
_SKIPPED = "Skipped {:,} of {} as already finished."
_OTHERS = "The output also holds {} of this job from other inputs."


@dataclass
class CorpusCounts:
    """Records are counted over the whole corpus, also in the shards that an earlier run wrote."""

    kept: int = 0
    dropped_by_reason: dict[str, int] = field(default_factory=dict)
    set_aside: int = 0
    unknown: int = 0  # Written records in which the model found nothing that it knows.
    escaped_cells: int = 0  # CSV and TSV cells that got a ', so as not to open as formulas.
    cutoff: float | None = None  # The worst probability, score or perplexity in the top share.
    tied: int = 0  # Records with the same score as the last one let in, if some were left out.
    shards: int = 0
    skipped_shards: int = 0  # Finished by an earlier run.
    other_shards: int = 0  # In the output folder, from this job on inputs that are now left out.
    layouts: list[str] = field(default_factory=list)  # Which sheets and columns were read.
    # By reason: the rows, sheets and files that were skipped, and files that look like no prose.
    left_out: dict[str, int] = field(default_factory=dict)
    suspect: dict[str, int] = field(default_factory=dict)
    lines: int = field(default=0, repr=False)  # Only from a byte range: its own and its head's.

    @classmethod
    def of(cls, findings: Findings) -> Self:
        left_out, suspect = dict(+findings.skipped), dict(+findings.suspect)
        return cls(layouts=list(findings.layouts), left_out=left_out, suspect=suspect)

    @property
    def dropped(self) -> int:
        return sum(self.dropped_by_reason.values())

    @property
    def read(self) -> int:
        return self.kept + self.dropped + self.set_aside

    @property
    def skipped(self) -> dict[str, int]:
        """How many rows, sheets or files were not read as records, by reason."""
        return in_plural(self.left_out)

    def __add__(self, other: "CorpusCounts") -> "CorpusCounts":
        total = CorpusCounts(*map(_merged, vars(self).values(), vars(other).values()))
        return replace(total, tied=self.tied or other.tied)  # Each shard holds the whole job's.

    def summary(self) -> str:
        aside = f", set aside {self.set_aside:,} as bad" if self.set_aside else ""
        records, shards = counted(self.read, "record(s)"), counted(self.shards, "shard(s)")
        reasons = (f"{n:,} {reason}" for reason, n in Counter(self.dropped_by_reason).most_common())
        lines = [
            f"Read {records}: kept {self.kept:,}, dropped {self.dropped:,}{aside}.",
            self.dropped and f"Dropped: {', '.join(reasons)}.",
            self.cutoff is not None and f"The cut-off was {self.cutoff}.",
            self.tied and f"{self.tied:,} records tied there, and only some of them were kept.",
            self.layouts and f"Used {describe_layouts(self.layouts)}.",
            describe_skipped(Findings(Counter(self.left_out), Counter(self.suspect))),
            self.unknown and _UNKNOWN.format(self.unknown),
            self.escaped_cells and _ESCAPED.format(counted(self.escaped_cells, "cell(s)")),
            self.skipped_shards and _SKIPPED.format(self.skipped_shards, shards),
            self.other_shards and _OTHERS.format(counted(self.other_shards, "shard(s)")),
        ]
        return "\n".join(str(line) for line in lines if line)


def _merged(first: Any, second: Any) -> Any:
    """Counts add up, and lists are joined without repeats. Any other value is the whole job's."""
    if isinstance(first, dict):
        return dict(Counter(first) + Counter(second))
    if isinstance(first, list):
        return list(dict.fromkeys(first + second))
    if isinstance(first, int):
        return first + second
    return second if first is None else first
