import torch

from . import case, randn

TIME, BATCH, FEATURES, HIDDEN = 3, 2, 2, 4
LENGTHS = torch.tensor([3, 2], dtype=torch.int32)
x, h0, c0 = randn(TIME, BATCH, FEATURES), randn(BATCH, HIDDEN), randn(BATCH, HIDDEN)


def unrolled(cell, x, state, direction, lengths):
    """The output, the states and the gates of each time step, and the last state."""
    steps = [None] * TIME
    for time in reversed(range(TIME)) if direction == "REDIRECTIONAL" else range(TIME):
        active = torch.tensor(True) if lengths is None else (time < lengths)[:, None]
        after, gates = cell(x[time], *state)
        state = [torch.where(active, new, old) for new, old in zip(after, state)]
        steps[time] = [after[0] * active, *state, *gates]
    return [torch.stack(each) for each in zip(*steps)], state


def with_gradients(run, *inputs):
    """What `run` records, a gradient for its output and last state, and those of its inputs."""
    leaves = [each.detach().requires_grad_() for each in inputs]
    trace, last = run(*leaves)
    upstream = [randn(*each.shape) for each in (trace[0], *last)]
    results = torch.autograd.grad([trace[0], *last], leaves, upstream)
    return [each.detach() for each in trace], upstream, results


def lstm_cases(direction, gate_order, forget_bias, lengths):
    def run(w_x, w_h, b, x, h, c):
        def cell(x, h, c):
            sums = dict(zip(gate_order.replace("c", "j"), (x @ w_x + h @ w_h + b).chunk(4, 1)))
            i, j, o = sums["i"].sigmoid(), sums["j"].tanh(), sums["o"].sigmoid()
            f = (sums["f"] + forget_bias).sigmoid()
            c = f * c + i * j
            return (o * c.tanh(), c), (i, j, f, o, c.tanh())

        return unrolled(cell, x, (h, c), direction, lengths)

    w_x, w_h, b = randn(FEATURES, 4 * HIDDEN), randn(HIDDEN, 4 * HIDDEN), randn(4 * HIDDEN)
    w = torch.cat([w_x, w_h])
    trace, upstream, (dw_x, dw_h, *rest) = with_gradients(run, w_x, w_h, b, x, h0, c0)
    form = {"direction": direction, "gate_order": gate_order}
    # Gates mean nothing past a sample's length.
    outputs = trace if lengths is None else trace[:3]
    case(
        "DynamicRNN",
        [x, w, b, lengths, h0[None], c0[None]],
        outputs,
        forget_bias=forget_bias,
        **form,
    )
    case(
        "DynamicRNNV2", [x, w_x, w_h, b, lengths, h0, c0], outputs, forget_bias=forget_bias, **form
    )
    recorded = [trace[0], h0, c0, *trace[1:3], *upstream, *trace[3:], lengths]
    case(
        "DynamicRNNGrad",
        [x, w, b, *recorded],
        [torch.cat([dw_x, dw_h]), *rest],
        cell_depth=1,
        keep_prob=1.0,
        **form,
    )
    case("DynamicRNNV2Grad", [x, w_x, w_h, *recorded], [dw_x, dw_h, *rest], **form)
    if lengths is None and not forget_bias:
        halves = [each.half() for each in (x, w, b, h0, c0)]
        case(
            "DynamicRNN", [*halves[:3], None, *halves[3:]], [each.half() for each in trace], **form
        )


def gru_cases(direction, gate_order, lengths):
    def run(w_x, w_h, b_x, b_h, x, h):
        def cell(x, h):
            own, recurrent = (
                dict(zip(gate_order, each.chunk(3, 1))) for each in (x @ w_x + b_x, h @ w_h + b_h)
            )
            z, r = ((own[gate] + recurrent[gate]).sigmoid() for gate in "zr")
            new = (own["h"] + r * recurrent["h"]).tanh()
            return (torch.lerp(new, h, z),), (z, r, new, recurrent["h"])

        return unrolled(cell, x, (h,), direction, lengths)

    weights = [randn(FEATURES, 3 * HIDDEN), randn(HIDDEN, 3 * HIDDEN)]
    biases = [randn(3 * HIDDEN), randn(3 * HIDDEN)]
    trace, upstream, results = with_gradients(run, *weights, *biases, x, h0)
    form = {"direction": direction, "gate_order": gate_order}
    case(
        "DynamicGRUV2",
        [x, *weights, *biases, lengths, h0],
        trace if lengths is None else trace[:2],
        **form,
    )
    inputs = [x, *weights, trace[0], h0, trace[1], *upstream, *trace[2:], lengths]
    case("DynamicGRUV2Grad", inputs, results, cell_depth=1, keep_prob=1.0, **form)
    if lengths is None:
        halves = [each.half() for each in (x, *weights)]
        case("DynamicGRUV2", [*halves, *biases, None, h0], trace, **form).within(4e-3)


lstm_cases("UNIDIRECTIONAL", "ijfo", 0.0, None)
lstm_cases("REDIRECTIONAL", "ifjo", 0.0, LENGTHS)
lstm_cases("UNIDIRECTIONAL", "ifco", 0.5, None)
gru_cases("UNIDIRECTIONAL", "zrh", None)
gru_cases("REDIRECTIONAL", "rzh", LENGTHS)
