"""What a job prints before or instead of its training, and must not be drawn as one."""

import pytest

from tests.text.reading import curves, lines, loss_of, only, read, steps

FALLING = [round(0.9 / n, 3) for n in range(1, 25)]


def shown(text):
    return [each.name for draft in read(text) for each in draft.series]


@pytest.mark.parametrize(
    "template",
    [
        "bfc_allocator.cc:1113] {n} Chunks of size {step}24 totalling 1{loss}KiB",
        "net.cpp:127] Top shape: {step} 3 224 224 (4515840)",
        "                portion={loss},",
        "    {loss},",
        "        [{loss}, 0.25, -1.5],",
        "       [[{loss}, 0.25]]]",
        "/ [{n}/30 files][ {step}.5 MiB/  1.3 GiB]  {n}% Done",
        "Время: {loss} сек",
        "FPR={loss} (Thr: 0.{n})",
        "frame=  {step} fps=0.0 q=-1.0 Lsize=  1{n}KiB time=00:00:14.90 bitrate= 5.{n}kbits/s speed= 58{n}x",
        "[libx264 @ 0x55d0a1b2c3d0] frame I:{n}     Avg QP:1{loss}  size:  12{n}",
        "    IOU_THRESHOLDS: [0.4, 0.5]\n    SCORE_THRESH_TEST: 0.05\n    IOU_THRESHOLDS: [0.5]",
    ],
)
def test_a_log_of_only_such_lines_has_no_curve(template):
    assert shown(lines(template, FALLING)) == []


def test_a_format_in_printed_source_code_is_no_value():
    assert shown(b'    f"step:{step} val_loss:{loss:.4f}"\n    f"val_loss:{last:.2f} step:0"\n') == []


def test_a_description_of_the_model_is_no_point_at_the_number_of_its_layers():
    assert shown(b"4 layers, each with correlation order: 3\n") == []


@pytest.mark.parametrize("result", ["loss {loss}", "score {n}7", "gap {loss}"])
def test_a_number_of_things_is_the_step_of_a_result(result):
    assert list(steps(only(lines("{step} games, " + result))).values()) == [[10, 20, 30, 40]]


@pytest.mark.parametrize(
    "template",
    [
        "step {step}\n                loss={loss},",
        "step {step}\n    gap={loss},",
        "Epoch {n} loss:\n [{loss}]",
        "step {step} loss_shape {loss}",
    ],
)
def test_a_result_that_looks_like_part_of_a_dump_is_still_read(template):
    assert loss_of(only(lines(template, FALLING))).value.tolist() == FALLING


def test_the_users_that_gpustat_lists_are_no_series():
    template = "step {step} loss {loss}\n[0] NVIDIA A40 | 5{n}'C,  99 % | 1{step} / 46068 MB | root(1{step}M)"
    assert list(curves(only(lines(template)))) == ["loss"]


def test_the_total_of_a_logged_bar_is_no_part_of_a_name():
    template = "Step {step}: loss={loss}\nProgress on: {step}.0it/4.50kit rate:1.{n}it/s eta:50:42 postfix:-"
    assert list(curves(only(lines(template)))) == ["loss", "rate"]


def test_the_count_of_a_logged_bar_is_the_step():
    text = lines("Progress on: {step}it/999it rate:1.2it/s remaining:50:42 postfix:loss={loss}", FALLING)
    assert steps(only(text))["loss"][:3] == [10, 20, 30]


def test_a_confusion_matrix_is_no_row_of_the_report_above_it():
    report = "      precision    recall  f1-score   support\n\n[[24{n}  27  37]\n [ 3{n} 264  25]]"
    assert shown(lines("Epoch {n} loss {loss}\n" + report)) == ["loss"]


def test_the_scores_of_numbered_classes_are_not_one_curve():
    classes = "".join(f"\n  Class {each}: Accuracy {each}{{n}}.5%" for each in range(1, 9))
    assert shown(lines("Epoch {n} loss {loss}" + classes)) == ["loss"]
