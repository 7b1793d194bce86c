import numpy as np
import pytest
from scipy import signal

RATE = 30000


def wandering(samples, channels=2):
    """int16 noise on a large offset, with hum and a slow drift."""
    random = np.random.default_rng(1)
    hum = 300 * np.sin(2 * np.pi * 50 / RATE * np.arange(samples))[:, None]
    drift = np.cumsum(random.normal(0, 0.5, (samples, channels)), axis=0)
    return np.rint(25000 + hum + drift + random.normal(0, 20, (samples, channels))).astype("int16")


def settling(sos):
    """Samples in which the slowest pole decays to one part in a million."""
    slowest = max(np.abs(np.roots(section[3:])).max() for section in sos)
    return int(np.log(1e-6) / np.log(slowest)) + 20


def check_filter(cli, step, sos, apply=signal.sosfiltfilt):
    margin = settling(sos)
    x = wandering(3 * margin + 9001)
    expected = apply(sos, x.astype(float), axis=0)[margin:-margin]
    error = np.abs(cli.through(x, step)[margin:-margin] - expected).max()
    assert error <= 1e-3 * np.sqrt(np.mean(expected**2))


def butterworth(low, high, order):
    kind = "bandpass" if low and high else "highpass" if low else "lowpass"
    step = {"op": "filter", "highpass_hz": low, "lowpass_hz": high, "order": order}
    return step, signal.butter(order, [low, high] if low and high else low or high, kind, fs=RATE, output="sos")


@pytest.mark.parametrize(
    ("low", "high", "order"),
    [
        (300, 6000, 5),
        (0.5, None, 5),
        (0.5, 300, 3),
        (0.5, 14990, 2),
        (None, 1, 5),
        (15, None, 5),
        (14980, None, 4),
        (6, 10, 4),
        (7450, 7550, 5),
        (300, 6000, 16),
        (None, 7500, 1),
    ],
)
def test_filter(cli, low, high, order):
    check_filter(cli, *butterworth(low, high, order))


def test_one_pass(cli):
    step, sos = butterworth(300, 6000, 5)

    def from_steady_state(sos, x, axis):
        return signal.sosfilt(sos, x, axis=axis, zi=signal.sosfilt_zi(sos)[:, :, None] * x[0])[0]

    check_filter(cli, step | {"zero_phase": False}, sos, from_steady_state)


@pytest.mark.parametrize(("hz", "q"), [(50, 30), (60, 200), (14000, 2)])
def test_notch(cli, hz, q):
    check_filter(cli, {"op": "notch", "hz": hz, "q": q}, signal.tf2sos(*signal.iirnotch(hz, q, RATE)))


@pytest.mark.parametrize("count", [4, 1001])
def test_fir(cli, count):
    x, taps = wandering(5003), signal.firwin(count, 0.1) * np.linspace(0, 2, count)
    expected = signal.convolve(x.astype(float), taps[:, None], mode="same")
    assert np.abs(cli.through(x, {"op": "fir", "taps": taps.tolist()}) - expected).max() <= 1e-5 * 32768


@pytest.mark.parametrize(("up", "down"), [(1, 12), (4, 6), (160, 147), (3, 1), (1, 1000), (2, 2)])
@pytest.mark.parametrize(
    ("edge", "padtype"), [("zeros", "constant"), ("odd", "antireflect"), ("reflect", "symmetric"), ("nearest", "edge")]
)
def test_resample(cli, up, down, edge, padtype):
    x = wandering(25013)
    expected = signal.resample_poly(x.astype(float), up, down, padtype=padtype)
    actual = cli.through(x, {"op": "resample", "up": up, "down": down, "edge": edge})
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max() <= 1e-5 * 32768


@pytest.mark.parametrize("count", [30, 31])
def test_resample_with_given_taps(cli, count):
    x, taps = wandering(1009), signal.firwin(count, 0.3) * np.linspace(0, 2, count)
    actual = cli.through(x, {"op": "resample", "up": 2, "down": 3, "taps": taps.tolist()})
    assert np.abs(actual - signal.resample_poly(x.astype(float), 2, 3, window=taps)).max() <= 1e-5 * 32768
