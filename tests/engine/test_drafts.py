from nougat_ray.engine.drafts import Drafter


def propose(page, output, most=4):
    drafter = Drafter(page)
    for token in output:
        drafter.extend([token])
        proposal = drafter.propose(most, shortest_match=1)
    return proposal


def test_it_follows_the_page_and_keeps_its_place():
    page = [1, 2, 3, 10, 11, 4, 5, 6, 1, 2, 20, 21, 22]
    assert propose(page, [1, 2]) == [3, 10, 11]
    assert propose(page, [4, 5, 99, 1, 2]) == [20, 21, 22]


def test_without_a_page_it_draws_on_the_output():
    assert propose([], [1, 2, 3, 4, 5, 9, 1, 2, 3]) == [4, 5, 9, 1]
    assert propose([], [1, 2, 3]) == []


def test_any_token_id_is_allowed():
    assert propose([0xD800, 0xDC00, 100351, 0], [0xD800]) == [0xDC00, 100351]
