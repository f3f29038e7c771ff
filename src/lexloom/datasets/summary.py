"""What was read and what was left out, in a line or two."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from lexloom.datasets.columns import quote
from lexloom.datasets.records import Findings, Source


def describe(
    sources: Sequence[Source], rows: int, label_counts: Counter[str], findings: Findings
) -> str:
    line = f"Read {counted(rows, 'row(s)')}"
    if label_counts:
        line += f" with {counted(len(label_counts), 'label(s)')}"
    line += f" from {source_names(sources)}"
    if findings.layouts:
        line += f" ({describe_layouts(findings.layouts)})"
    remarks = " ".join(filter(None, [describe_skipped(findings), *label_warnings(label_counts)]))
    return f"{line}.\n{remarks}".rstrip()


def describe_layouts(layouts: Iterable[str]) -> str:
    shown = list(layouts)
    return "; ".join([*shown[:3], "..."] if shown[3:] else shown)


def describe_skipped(findings: Findings) -> str:
    """What was left out, and what was read but is suspect."""
    sentences = []
    for verb, counts in {"Skipped": findings.skipped, "Kept": findings.suspect}.items():
        if parts := [counted(count, reason) for reason, count in counts.items() if count]:
            sentences.append(f"{verb} {', '.join(parts)}.")
    return " ".join(sentences)


def in_plural(counts: Mapping[str, int]) -> dict[str, int]:
    return {reason.replace("(s)", "s"): count for reason, count in counts.items() if count}


def source_names(sources: Sequence[Source]) -> str:
    if len(sources) > 1:
        return f"{len(sources):,} files"
    return sources[0].name if sources[0].path else "standard input"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun.replace('(s)', '' if count == 1 else 's')}"


def label_warnings(label_counts: Counter[str]) -> list[str]:
    """Point out labels that are probably slips. They are never changed: `US` may not be `us`."""
    messages = []
    if len(label_counts) > max(20, 0.8 * label_counts.total()):
        messages.append("Nearly every row has a label of its own. Is --label-column the right one?")
    alike: dict[str, list[str]] = {}
    for label in label_counts:
        folded = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
        alike.setdefault(re.sub(r"(?<=\d)\.0+$|\.$", "", folded), []).append(label)
    groups = [group for group in alike.values() if len(group) > 1]
    if groups:
        shown = " and ".join(f"{quote(name)} ({label_counts[name]:,})" for name in groups[0][:3])
        more = f", as do {counted(len(groups) - 1, 'more group(s)')}" if groups[1:] else ""
        messages.append(f"The labels {shown} look alike{more}, but are kept apart.")
    for label in label_counts:
        if not (joint := re.search("[,;|#](?=.)", label) or re.search(r"[^\w.#-]", label)):
            continue
        known = [part.strip() in label_counts for part in label.split(joint[0])]
        is_list = label[0] + label[-1] in ("[]", "{}")
        # Other marks join the words of one name too, so with those every part must be a label.
        if all(known) or (joint[0] in ",;|#" and (is_list or any(known))):
            advice = f"If {quote(label)} is several labels, give --label-separator {joint[0]!r}."
            return [*messages, advice]
    return messages
