import torch
from torch.nn import functional

from . import Judged, case, gradients, randn

BLANK = 3
logits, targets = randn(5, 2, 4), torch.tensor([[1, 2, 0, 0], [0, 0, 1, 2]])
log_probs = logits.log_softmax(2)
target_lengths = (2, 3)


def holds_first_states(log_alpha):
    """At the first time, a path is at the blank or at the first label."""
    first = log_probs[0].gather(1, torch.tensor([[BLANK, 1], [BLANK, 0]]))
    return log_alpha[:, 0, :2].allclose(first)


# The second target cannot be spelt in three steps.
for input_lengths, zero_infinity in [((4, 5), False), ((5, 3), True)]:
    lengths = [input_lengths, target_lengths]
    losses, dy, dx = gradients(
        lambda x, n=lengths, z=zero_infinity: functional.ctc_loss(x, targets, *n, BLANK, "none", z),
        log_probs,
    )
    # The blank as torch_npu encodes it, and as it is.
    for blank, width in [(BLANK + 3 * 4, 8), (BLANK, 16)]:
        log_alpha = Judged(torch.empty(2, 5, width), holds_first_states)
        settings = {"blank": blank, "zero_infinity": zero_infinity}
        case("CTCLossV2", [log_probs, targets, *lengths], [losses, log_alpha], **settings)
    unused = [losses, torch.zeros(2, 5, 8)]
    case("CTCLossV2Grad", [dy, log_probs, targets, *lengths, *unused], dx, **settings)

    places = torch.tensor([[0, 0], [0, 1], [1, 0], [1, 1], [1, 2]])
    case(
        "CTCLoss",
        [logits, places, targets[tuple(places.T)].int(), torch.tensor(input_lengths).int()],
        [losses, dx / dy[:, None]],
        ignore_longer_outputs_than_inputs=zero_infinity,
    )
