import pytest
import torch
from against_cpu import FLOATS, check, quick, sample
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


def check_module(module, *inputs, through=None, tolerance=None):
    """Checks the results, and the gradients of the inputs and of seeded parameters."""
    parameters = {
        name: sample(*value.shape, dtype=inputs[0].dtype, seed=seed) / 4
        for seed, (name, value) in enumerate(module.named_parameters())
    }

    def run(parameters, *inputs):
        def call(*arguments):
            return torch.func.functional_call(module, parameters, arguments)

        return through(call, *inputs) if through else call(*inputs)

    check(run, parameters, *inputs, grad=True, tolerance=tolerance)


def state_for(kind, *shape, dtype=torch.float32):
    hidden, cell = (sample(*shape, dtype=dtype, seed=seed) for seed in (1, 2))
    return (hidden, cell) if kind in (nn.LSTM, nn.LSTMCell) else hidden


@quick
@given(
    st.sampled_from([nn.LSTM, nn.GRU]),
    st.lists(st.integers(1, 9), min_size=4, max_size=4),
    st.integers(1, 3),
    st.lists(st.booleans(), min_size=3, max_size=3),
)
def test_layers_of_any_form(kind, sizes, layers, flags):
    time, batch, features, hidden = sizes
    bias, batch_first, bidirectional = flags
    module = kind(features, hidden, layers, bias, batch_first, bidirectional=bidirectional)
    x = sample(batch, time, features) if batch_first else sample(time, batch, features)
    check_module(module, x, state_for(kind, layers * (1 + bidirectional), batch, hidden))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.LSTMCell])
def test_each_type(kind, dtype):
    lead = () if kind is nn.LSTMCell else (1,)
    x = sample(*(4 for _ in lead), 7, 5, dtype=dtype)
    # The gates are kept for the gradient in the input's type.
    tolerance = {torch.float16: 1e-2, torch.bfloat16: 8e-2}.get(dtype)
    check_module(kind(5, 20), x, state_for(kind, *lead, 7, 20, dtype=dtype), tolerance=tolerance)


@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize(("layers", "bidirectional"), [(1, False), (2, False), (2, True)])
def test_packed_sequences(layers, bidirectional, batch_first):
    def packed(call, x):
        x = x.transpose(0, 1) if batch_first else x
        output, state = call(pack_padded_sequence(x, [3, 5, 1], batch_first, enforce_sorted=False))
        return pad_packed_sequence(output)[0], state

    module = nn.LSTM(4, 6, layers, bidirectional=bidirectional)
    check_module(module, sample(6, 3, 4), through=packed)


def test_dropout_between_layers_is_refused_in_training_alone():
    x = sample(4, 2, 3)
    with pytest.raises(RuntimeError, match="dropout between recurrent layers is not supported"):
        nn.GRU(3, 5, 2, dropout=0.5).npu()(x.npu())
    module = nn.GRU(3, 5, 2, dropout=0.5).eval()
    expected = module(x)[0]
    torch.testing.assert_close(module.npu()(x.npu())[0].cpu(), expected)


def test_a_batch_size_beyond_the_batch_faults():
    weights = [weight.detach().npu() for weight in nn.LSTM(3, 5).parameters()]
    state = [torch.zeros(1, 2, 5).npu()] * 2
    with pytest.raises(RuntimeError, match=r"batchSizes must be in \[0, 2\], but one is 3"):
        sizes = torch.tensor([2, 3]).npu()
        torch.lstm(sample(4, 3).npu(), sizes, state, weights, True, 1, 0.0, False, False)
        torch.npu.synchronize()
