"""What a run over a corpus did."""

from dataclasses import astuple, dataclass

from lexloom.datasets.summary import counted


@dataclass(frozen=True)
class CorpusCounts:
    """Records are counted over the whole corpus, also in the shards that an earlier run wrote."""

    kept: int = 0
    dropped: int = 0
    set_aside: int = 0
    shards: int = 0
    skipped_shards: int = 0
    unknown: int = 0  # Scored records of which the model knows no word.

    @property
    def read(self) -> int:
        return self.kept + self.dropped + self.set_aside

    def __add__(self, other: "CorpusCounts") -> "CorpusCounts":
        return CorpusCounts(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def summary(self) -> str:
        line = f"Read {counted(self.read, 'record(s)')}: kept {self.kept:,}"
        line += f", dropped {self.dropped:,}"
        if self.set_aside:
            line += f", set aside {self.set_aside:,} as bad"
        if self.skipped_shards:
            line += f". Skipped {self.skipped_shards:,} of {counted(self.shards, 'shard(s)')}"
            line += " as already finished"
        if self.unknown:
            line += f".\nThe model knows no word of {self.unknown:,} of them"
        return line + "."
