import json

import numpy as np
import pytest
from scipy import stats

from bayguard_trainer.cli import main
from bayguard_trainer.oil import weibull


@pytest.mark.parametrize(("count", "shape"), [(3, 40), (6, 8), (30, 1.5), (200, 15)])
def test_both_fits_are_scipys(count, shape):
    bdv_kv = np.sort(60 * np.random.default_rng(count).weibull(shape, count))
    shape, _, scale_kv = stats.weibull_min.fit(bdv_kv, floc=0)
    expected = shape, scale_kv, stats.weibull_min.ppf(0.01, shape, scale=scale_kv)
    found = weibull.fit(bdv_kv, weibull.likelihood)
    assert [each.value for each in found] == pytest.approx(expected, rel=1e-4)

    ranks = (np.arange(count) + 0.7) / (count + 0.4)
    line = stats.linregress(np.log(bdv_kv), stats.gumbel_l.ppf(ranks))
    found = weibull.fit(bdv_kv, weibull.regression)
    expected = line.slope, np.exp(-line.intercept / line.slope)
    assert (found.shape.value, found.scale_kv.value) == pytest.approx(expected)


@pytest.mark.parametrize("method", weibull.METHODS.values())
def test_the_bounds_of_six_breakdowns_hold_the_truth_nine_times_in_ten(method, monkeypatch):
    monkeypatch.setattr(weibull, "DRAWS", 1000)
    samples = 60 * np.random.default_rng(1).weibull(7, (500, 6))
    _, lows, highs = np.array([weibull.fit(each, method) for each in samples]).T
    truth = np.array([7, 60, stats.weibull_min.ppf(0.01, 7, scale=60)])[:, None]
    assert [*(truth < lows).mean(1), *(truth > highs).mean(1)] == pytest.approx(
        [0.05] * 6, abs=0.03
    )


def test_the_command_fits_each_sample_and_refuses_a_bound(tmp_path, capsys):
    rows = [
        f"{name};{kv + n}" for name, n in (("new", 20), ("$old$", 0)) for kv in (41, 45, 48, 52)
    ]
    (path := tmp_path / "bdv.csv").write_text("\n".join(["Sample;BDV (kV)", *rows]))
    assert main(["weibull", "--data", str(path), "--json", "--plot", str(tmp_path / "w.svg")]) == 0
    fits = json.loads(capsys.readouterr().out)
    assert [(each["sample"], round(each["scale_kv"]["value"])) for each in fits[::2]] == [
        ("NEW", 68),
        ("$OLD$", 48),
    ]
    assert "probability of breakdown" in (tmp_path / "w.svg").read_text()
    for row, message in (
        ("new;>75", "line 10: bdv_kv: '>75' is only a bound"),
        ("odd;50", "'ODD' has 1"),
    ):
        path.write_text("\n".join(["Sample;BDV (kV)", *rows, row]))
        assert (main(["weibull", "--data", str(path)]), message in capsys.readouterr().err) == (
            2,
            True,
        )
