"""Each rule, with the least that sets it off and a near case that does not."""

import numpy as np
import pytest

from phitrack.tracking import judging
from phitrack.tracking.confidence import CONFIDENT, DOUBTS, UNCLEAR, confidence, expected_overlap
from phitrack.tracking.judging import Observation, objection

OTHER_SCENE = {"after_cut": True, "same_scene": 0.3}
CASES = {
    "KEEPING": [
        ("the scene was cut", {"continuity": 0.1, "flow_match": 0.1, "likeness": 0.8}, {"flow_match": 0.6}),
        ("it vanished", {"share": 0.02}, {"share": 0.1}),
        ("the outline wore away", {"share": 0.1, "likeness_outside": 0.6}, {"likeness_outside": 0.2}),
        (
            "the outline was left on the background",
            {"speed": 0, "likeness": 0.8, "likeness_outside": 0.7},
            {"speed": 2},
        ),
        (
            "the background showed where it had been",
            {"likeness": 0.8, "likeness_to_last": 0.8, "likeness_to_background": 0.9},
            {"likeness_to_last": 0.95},
        ),
        ("the outline leaked", {"share": 5, "likeness_outside": 0.9}, {"likeness_outside": 0.2}),
        ("its colours changed at once", {"likeness": 0.5, "likeness_to_last": 0.5}, {"likeness_to_last": 0.95}),
    ],
    "FINDING": [
        ("nothing of its size was found", {"share": 0.3, **OTHER_SCENE}, {"after_cut": False}),
        ("nothing of its colours was found", {"likeness": 0.9, **OTHER_SCENE}, {"same_scene": 0.95}),
        ("nothing stood out", {"likeness_outside": 0.95}, {"likeness_outside": 0.7}),
    ],
    "KEEPING_WITH_NETWORK": [
        ("the scene was cut", {"unseen": True, "continuity": 0, "flow_match": 0, "likeness": 0.5}, {"unseen": False}),
        ("the network did not see it", {"unseen": True, "likeness": 0.8}, {"likeness": 0.97}),
        ("another object covers it", {"overlap": 0.9, "share": 0.1}, {"share": 0.5}),
    ],
    "FINDING_WITH_NETWORK": [
        ("the network did not see it", {"unseen": True, "likeness": 0.92}, {"likeness": 0.99}),
        ("the network found something else", {"likeness": 0.65, **OTHER_SCENE}, {"same_scene": 0.95}),
        ("another object covers it", {"overlap": 0.9}, {"overlap": 0.2}),
    ],
}


@pytest.mark.parametrize(("rules", "reason", "refused", "mended"), [(k, *case) for k in CASES for case in CASES[k]])
def test_a_rule_gives_its_reason(rules, reason, refused, mended):
    assert objection(Observation(**refused), getattr(judging, rules)) == reason
    assert objection(Observation(**refused | mended), getattr(judging, rules)) == ""


@pytest.mark.parametrize("rules", CASES)
def test_every_rule_has_a_case(rules):
    assert [reason for reason, *_ in CASES[rules]] == list(getattr(judging, rules))


@pytest.mark.parametrize(
    ("reason", "seen"),
    list(zip(DOUBTS, [{"growth": 1.6}, {"agreement": 0.4}, {"overlap": 0.3}, {"new_parts": 1}], strict=True)),
)
def test_confidence_falls_on_what_a_person_sees_at_once(reason, seen):
    assert confidence(1, Observation(), 0, 1) == (1, "")
    value, said = confidence(1, Observation(**seen), 0, 1)
    assert (value < 0.9, said) == (True, reason)


def test_unsure_odds_are_doubted():
    assert expected_overlap(np.array([1.0, 1, -1, -1])) == 1
    value, reason = confidence(expected_overlap(np.array([0.2, 0.2, -0.2, -0.2])), Observation(), 0, 1)
    assert (value < CONFIDENT, reason) == (True, UNCLEAR)
