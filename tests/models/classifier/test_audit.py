import random

import pytest
from corpora import TOPICS, tagged, topics

from lexloom import LexloomError, audit


@pytest.mark.parametrize("count", [2, 3])
def test_changed_labels_come_first_with_their_true_ones(count):
    texts, true = topics(400, labels=count)
    names, changed = list(TOPICS)[:count], random.Random(0).sample(range(400), 20)
    labels = [names[names.index(one) - 1] if at in changed else one for at, one in enumerate(true)]
    suspects = audit(iter(texts), labels)
    assert {suspect.index for suspect in suspects[:20]} == set(changed)
    assert all(
        (s.label, s.suggested_label) == (labels[s.index], true[s.index]) for s in suspects[:20]
    )
    assert [s.probability for s in suspects] == sorted(s.probability for s in suspects)


def test_copies_of_a_mistake_do_not_vouch_for_each_other():
    texts, labels = topics(300)
    suspects = audit(texts + ["bread cheese soup zebra"] * 6, labels + ["sport"] * 6)
    assert {suspect.index for suspect in suspects[:6]} == set(range(300, 306))


def test_a_missing_and_a_spare_label_of_several_are_found():
    texts, labels = tagged(300)
    more = (
        ["bread cheese soup goal racket referee", "bread cheese soup"],
        [["food"], ["food", "weather"]],
    )
    found = {
        s.index: (s.label, s.suggested_label) for s in audit(texts + more[0], labels + more[1])
    }
    assert (found[300], found[301]) == ((None, "sport"), ("weather", None))


def test_one_text_cannot_be_checked_by_others():
    with pytest.raises(LexloomError, match="several different texts"):
        audit(["red", "red"], ["a", "b"])


@pytest.mark.parametrize("copies", [1, 4])
def test_labels_too_rare_to_check_are_set_apart_and_counted(copies, caplog):
    texts, labels = topics(300)
    rare = {"violin sonata": "music", "oil canvas": "art", "marble statue": "art"}
    suspects = audit(texts + list(rare) * copies, labels + list(rare.values()) * copies)
    assert all(suspect.index < 300 for suspect in suspects)
    assert f"2 of them, given {3 * copies} times" in caplog.text


def test_a_row_with_only_a_rare_one_of_several_labels_is_set_apart():
    texts, labels = tagged(300)
    suspects = audit([*texts, "bread cheese sandwich"], [*labels, ["lunch"]])
    assert 300 not in [suspect.index for suspect in suspects]
