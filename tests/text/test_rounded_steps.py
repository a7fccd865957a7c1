"""Steps that are printed as `2K` once they pass a thousand."""

from tests.text.reading import MODIFIED, everything, new_reader, only, read, steps


def log(numbers):
    def printed(step):
        return f"{step / 1000:.0f}K" if step >= 1000 else step

    return "".join(f"step:{printed(step)} loss:{900 / step:.3f} lr:1.0e-04\n" for step in numbers).encode()


EVEN = list(range(200, 6001, 200))


def test_the_distance_between_the_first_steps_gives_the_later_ones():
    assert steps(only(log(EVEN))) == {"loss": EVEN, "lr": EVEN}


def test_each_run_of_a_file_counts_from_its_own_first_step():
    assert [steps(draft)["loss"] for draft in read(log(EVEN + EVEN[:9]))] == [EVEN, EVEN[:9]]


def test_after_lost_lines_a_step_stays_within_the_rounding_of_the_printed_one():
    assert steps(only(log([*EVEN[:6], 5000, 6000])))["loss"][-2:] == [4500, 5500]


def test_with_no_exact_steps_to_go_by_they_stay_as_printed():
    assert steps(only(log(EVEN[-6:])))["loss"] == [5000, 5000, 5000, 6000, 6000, 6000]


def test_a_log_that_grows_gives_the_same_steps():
    reader = new_reader()
    for line in log(EVEN).splitlines(keepends=True):
        reader.feed(line)
        reader.drafts(MODIFIED, is_final=False)
    whole = new_reader()
    whole.feed(log(EVEN))
    grown, at_once = (everything(each.drafts(MODIFIED, is_final=True)) for each in (reader, whole))
    assert grown == at_once


def test_thousands_that_do_not_repeat_are_exact():
    printed = [100, 200, 300, 1000, 2000, 3000]
    assert steps(only(log(printed)))["loss"] == printed
