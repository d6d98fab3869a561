from nougat_ray.engine.drafts import Drafter


def propose(page, *steps, most=4):
    drafter = Drafter(page)
    for tokens in steps:
        drafter.extend(tokens)
        proposal = drafter.propose(most, shortest_match=1)
    return proposal


def test_it_follows_the_page_and_keeps_its_place():
    page = [1, 2, 3, 10, 11, 4, 5, 6, 1, 2, 20, 21, 22]
    assert propose(page, [1, 2]) == [3, 10, 11]
    assert propose(page, [4, 5], [99, 1, 2]) == [20, 21, 22]


def test_without_a_page_it_draws_on_the_output():
    assert propose([], [1, 2, 3, 4, 5, 9, 1, 2, 3]) == [4, 5, 9, 1]
    assert propose([], [1, 2, 3]) == []


def test_any_token_id_is_allowed():
    assert propose([0xD800, 0xDC00, 100351, 0], [0xD800]) == [0xDC00, 100351]


def test_a_page_that_keeps_misleading_is_given_up():
    drafter = Drafter([*[5] * 20, *range(100, 120)])
    steps = rows = 0
    while len(drafter.output) < 1000:
        draft = drafter.propose(12, shortest_match=1)
        drafter.extend([5] * (1 + [*(token == 5 for token in draft), False].index(False)))
        steps, rows = steps + 1, rows + 1 + len(draft)
    assert steps < 120 and rows < 1200
