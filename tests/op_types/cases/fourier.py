import torch

from . import case, randn

real = randn(3, 4, 5)
signal = torch.complex(real, randn(3, 4, 5))

for kind in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
    x = real if kind in ("rfft", "ihfft") else signal
    for suffix, lengths, axes in [("", 6, 1), ("2", (2, 7), (0, 1)), ("n", (6, 3), (2, 0))]:
        name, transform = f"Cust{(kind + suffix).upper()}", getattr(torch.fft, kind + suffix)
        case(name, [x], transform(x).resolve_conj())
        for code, norm in [(1, "forward"), (2, "ortho")]:
            case(name, [x, lengths, axes, code], transform(x, lengths, axes, norm).resolve_conj())
case("CustRFFT", [real.double()], torch.fft.rfft(real.double()))
case("CustRFFT", [torch.arange(4)], torch.fft.rfft(torch.arange(4)))
case("CustIRFFTN", [signal, (5,)], torch.fft.irfftn(signal, (5,)))

for name, shift in [("CustFFTShift", torch.fft.fftshift), ("CustIFFTShift", torch.fft.ifftshift)]:
    case(name, [real], shift(real))
    case(name, [real, (0,)], shift(real, 0))

MINDSPORE_FLOAT64 = 44
for name, frequencies in [("CustFFTFreq", torch.fft.fftfreq), ("CustRFFTFreq", torch.fft.rfftfreq)]:
    case(name, [5, 0.5], frequencies(5, 0.5))
    case(name, [6, 0.5, MINDSPORE_FLOAT64], frequencies(6, 0.5, dtype=torch.float64))

case("CustFFTShapeCopy", [signal, (2, 4, 7)], torch.nn.functional.pad(signal[:2], (0, 2)))
case("CustIRFFTDouble", [signal, 6, 1], signal * torch.tensor([[1], [2], [2], [1]]))

x, window = randn(2, 32), randn(8)
case(
    "STFT", [x, window], torch.stft(x, 8, window=window, center=False, return_complex=True), n_fft=8
)
options = {"n_fft": 8, "hop_length": 3, "win_length": 6, "normalized": True, "onesided": False}
spectra = torch.stft(x, window=window[:6], center=False, return_complex=True, **options)
case("STFT", [x, window[:6]], torch.view_as_real(spectra), return_complex=False, **options)
