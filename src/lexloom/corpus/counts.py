"""What a run over a corpus did."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

from lexloom.datasets.records import Findings
from lexloom.datasets.summary import counted, describe_layouts, describe_skipped, in_plural


@dataclass
class CorpusCounts:
    """Records are counted over the whole corpus, also in the shards that an earlier run wrote."""

    kept: int = 0
    dropped_by_reason: dict[str, int] = field(default_factory=dict)
    set_aside: int = 0
    unjudged: int = 0  # Written records in which the model found nothing that it knows.
    escaped_cells: int = 0  # CSV and TSV cells that got a ', so as not to open as formulas.
    cutoff: float | None = None  # The worst probability or perplexity that `keep_top` let in.
    shards: int = 0
    skipped_shards: int = 0  # Finished by an earlier run.
    other_shards: int = 0  # In the output folder, from this job on inputs that are now left out.
    layouts: list[str] = field(default_factory=list)  # Which sheets and columns were read.
    # By reason: the rows, sheets and files that were skipped, and the rows read despite a flaw.
    left_out: dict[str, int] = field(default_factory=dict)
    mended: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, findings: Findings) -> Self:
        left_out, mended = dict(+findings.skipped), dict(+findings.mended)
        return cls(layouts=list(findings.layouts), left_out=left_out, mended=mended)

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
        return CorpusCounts(
            kept=self.kept + other.kept,
            dropped_by_reason=_merged(self.dropped_by_reason, other.dropped_by_reason),
            set_aside=self.set_aside + other.set_aside,
            unjudged=self.unjudged + other.unjudged,
            escaped_cells=self.escaped_cells + other.escaped_cells,
            cutoff=other.cutoff if self.cutoff is None else self.cutoff,
            shards=self.shards + other.shards,
            skipped_shards=self.skipped_shards + other.skipped_shards,
            other_shards=self.other_shards + other.other_shards,
            layouts=list(dict.fromkeys(self.layouts + other.layouts)),
            left_out=_merged(self.left_out, other.left_out),
            mended=_merged(self.mended, other.mended),
        )

    def summary(self) -> str:
        line = f"Read {counted(self.read, 'record(s)')}: kept {self.kept:,}"
        line += f", dropped {self.dropped:,}"
        if self.set_aside:
            line += f", set aside {self.set_aside:,} as bad"
        lines = [f"{line}."]
        if self.dropped:
            reasons = Counter(self.dropped_by_reason).most_common()
            lines.append(f"Dropped: {', '.join(f'{n:,} {reason}' for reason, n in reasons)}.")
        if self.cutoff is not None:
            lines.append(f"The cut-off was {self.cutoff}.")
        if self.layouts:
            lines.append(f"Used {describe_layouts(self.layouts)}.")
        lines.append(describe_skipped(Findings(Counter(self.left_out), Counter(self.mended))))
        if self.unjudged:
            lines.append(
                f"The model found nothing that it knows in {self.unjudged:,} of them, "
                "so those results mean little."
            )
        if self.escaped_cells:
            lines.append(
                f"Put ' before {counted(self.escaped_cells, 'cell(s)')} that a spreadsheet would "
                "run as a formula. --verbatim turns that off."
            )
        if self.skipped_shards:
            shards = counted(self.shards, "shard(s)")
            lines.append(f"Skipped {self.skipped_shards:,} of {shards} as already finished.")
        if self.other_shards:
            shards = counted(self.other_shards, "shard(s)")
            lines.append(f"The output also holds {shards} of this job from other inputs.")
        return "\n".join(filter(None, lines))


def _merged(first: dict[str, int], second: dict[str, int]) -> dict[str, int]:
    return dict(Counter(first) + Counter(second))
