import json

from support.make_expected import EXPECTED, expected


def test_the_saved_answers_are_what_their_program_gives():
    assert json.loads(EXPECTED.read_text()) == expected()
