"""Capture and replay, through torch.npu.graph."""

import copy
import json
import os
import time
from pathlib import Path

import pytest
import torch
import torch_npu

from .programs import run_torch


def capture(function):
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        result = function()
    return graph, result


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_a_replay_sees_new_inputs_and_weights_and_matches_eager_exactly():
    torch.manual_seed(0)
    x, weight = torch.randn(8, 64).npu(), torch.randn(64, 64).npu()

    def model():
        return (x @ weight + 1) @ weight / 3

    graph, result = capture(model)
    for changed in (x, x, weight, x):
        changed.copy_(torch.randn(changed.shape))
        graph.replay()
        assert torch.equal(result.cpu(), model().cpu())


def test_a_weight_that_a_graph_changes_between_two_products_is_read_anew():
    x, weight = torch.randn(64, 256).npu(), torch.randn(256, 256).npu()

    def products():
        before = [x @ weight.T for _ in range(4)]  # By now it is cached.
        weight.neg_()
        return before[-1] + x @ weight.T

    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        sums = products()
    for _ in range(3):
        graph.replay()
        assert sums.abs().max().item() < 1e-3


def test_a_fault_amid_a_replay_names_its_operator_and_stops_the_rest():
    body = """
    import pytest
    steps, index = torch.zeros(2).npu(), torch.tensor([1]).npu()
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        steps[0].add_(1), steps.index_select(0, index), steps[1].add_(1)
    graph.replay()
    index.fill_(7)
    graph.replay()
    with pytest.raises(RuntimeError, match="(?s)507035.*aclnnIndexSelect"):
        torch.npu.synchronize()
    index.fill_(0)
    graph.replay()
    assert steps.tolist() == [3, 2]
    """
    run_torch(body)


def test_nothing_runs_during_a_capture():
    counter = torch.zeros(1).npu()
    graph, _ = capture(lambda: counter.add_(1))
    assert counter.item() == 0
    graph.replay()
    assert counter.item() == 1


def test_a_capture_can_fork_to_another_stream():
    x, side = torch.ones(100).npu(), torch.npu.Stream()

    def model():
        doubled = x * 2
        side.wait_stream(torch.npu.current_stream())
        with torch.npu.stream(side):
            assert torch.npu.is_current_stream_capturing()
            branch = doubled + 1
        torch.npu.current_stream().wait_stream(side)
        return branch * doubled

    graph, result = capture(model)
    x.fill_(3)
    graph.replay()
    assert result.cpu().unique().tolist() == [42]


def test_reading_a_value_during_a_capture_is_refused():
    x = torch.ones(1).npu()
    with pytest.raises(RuntimeError, match="(?s)107027.*stream is captured"):
        capture(lambda: (x + 1).item())
    assert (x + 1).item() == 2


def test_each_layer_of_a_replay_waits_for_its_update():
    """As vllm-ascend decodes: the replay is launched first, and is then given the new lengths."""
    torch.manual_seed(0)
    query, key, value = (torch.randn(1, 4, length, 64).half() for length in (1, 32, 32))
    on_card = [tensor.npu() for tensor in (query, key, value)]
    outputs = [torch.empty_like(on_card[0]) for _ in range(3)]
    log_sums = torch.empty(1, dtype=torch.half, device="npu")
    events, updater = [torch.npu.ExternalEvent() for _ in outputs], torch.npu.Stream()

    def attend(length, output):
        torch_npu.npu_fused_infer_attention_score.out(
            *on_card,
            num_heads=4,
            input_layout="BNSD",
            scale=1 / 8,
            actual_seq_lengths_kv=[length],
            out=[output, log_sums],
        )

    def layer(event, output):
        stream = torch.npu.current_stream()
        event.wait(stream)
        event.reset(stream)
        torch.npu.graph_task_group_begin(stream)
        attend(1, output)
        return torch.npu.graph_task_group_end(stream)

    graph, groups = capture(lambda: list(map(layer, events, outputs)))
    for step in range(2, 6):
        lengths = [step, step + 10, step + 20]
        updater.wait_stream(torch.npu.current_stream())
        graph.replay()
        time.sleep(0.02)  # Time enough for a replay that does not wait to finish.
        assert not torch.npu.current_stream().query()
        with torch.npu.stream(updater):
            for event, group, length, output in zip(events, groups, lengths, outputs):
                torch.npu.graph_task_update_begin(updater, group)
                attend(length, output)
                torch.npu.graph_task_update_end(updater)
                event.record(updater)
        for length, output in zip(lengths, outputs):
            expected = torch.nn.functional.scaled_dot_product_attention(
                query.float(), key[:, :, :length].float(), value[:, :, :length].float()
            )
            torch.testing.assert_close(output.cpu().float(), expected, atol=2e-3, rtol=2e-3)


UPDATED_PRODUCT = """
x, result = torch.zeros(4).npu(), torch.zeros(4).npu()
graph, updated, updater = torch.npu.NPUGraph(), torch.npu.ExternalEvent(), torch.npu.Stream()
with torch.npu.graph(graph):
    stream = torch.npu.current_stream()
    updated.wait(stream)
    updated.reset(stream)
    torch.npu.graph_task_group_begin(stream)
    torch.mul(x, 2, out=result)
    group = torch.npu.graph_task_group_end(stream)

def update(factor):
    with torch.npu.stream(updater):
        x.add_(1)
        torch.npu.graph_task_update_begin(updater, group)
        torch.mul(x, factor, out=result)
        torch.npu.graph_task_update_end(updater)
        updated.record(updater)

for factor in (5, 7):
    {order}
    print(result[0].item())
"""


@pytest.mark.parametrize(
    ("order", "settings"),
    [
        ("update(factor), graph.replay()", {"ASCEND_LAUNCH_BLOCKING": 1}),
        ("graph.replay(), update(factor)", {"UNCANNY_CHECK": 1, "UNCANNY_SCHEDULE": "lazy"}),
        ("graph.replay(), update(factor)", {"TASK_QUEUE_ENABLE": 1}),
    ],
    ids=["launch blocking", "checked and lazy", "task queue"],
)
def test_an_update_takes_effect_under_other_settings(order, settings):
    result = run_torch(UPDATED_PRODUCT.format(order=order), **settings)
    assert result.stdout.split() == ["5.0", "14.0"]


def test_a_replay_whose_update_never_comes_holds_up_neither_ctrl_c_nor_the_exit():
    stuck = """
import os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
graph.replay()
threading.Timer(3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    torch.npu.synchronize()
except KeyboardInterrupt:
    update(3)
print(result[0].item())
graph.replay()
raise LookupError
"""
    ended = run_torch(
        UPDATED_PRODUCT.format(order="update(factor), graph.replay()") + stuck, status=1
    )
    assert ended.stdout.split() == ["5.0", "14.0", "9.0"]
    assert "the program ended without writing the value" in ended.stderr


def test_a_graph_waits_for_an_external_event_that_it_records_later_itself():
    x, side, ready = torch.zeros(4).npu(), torch.npu.Stream(), torch.npu.ExternalEvent()

    def model():
        side.wait_stream(torch.npu.current_stream())
        with torch.npu.stream(side):
            ready.wait(side)
            x.mul_(10)
        x.add_(1)
        ready.record()
        torch.npu.current_stream().wait_stream(side)

    graph, _ = capture(model)
    graph.replay()
    graph.replay()
    assert x.cpu().tolist() == [110] * 4


@pytest.mark.filterwarnings("ignore:calling NPUGraph")
def test_a_dump_lists_the_captured_tasks(tmp_path):
    x = torch.ones(3, 5).npu()
    graph, _ = capture(lambda: (x * 2).exp())
    graph.debug_dump(str(tmp_path / "graph.json"))
    for name in ("graph.json", "graph.aligned.json"):
        events = json.loads((tmp_path / name).read_text())
        assert [event["name"] for event in events] == ["aclnnMuls", "aclnnExp"]
        assert f"{x.data_ptr():#x}" in "".join(events[0]["args"]["Memory"])
    with pytest.raises(RuntimeError, match="cannot be written"):
        graph.debug_dump(str(tmp_path / "missing" / "graph.json"))


def test_many_replays_do_not_grow_memory():
    counter = torch.zeros(16, dtype=torch.int32).npu()
    graph, _ = capture(lambda: counter.add_(counter * 0 + 1))

    def replay(times):
        # The checker remembers each task until the host has waited for it.
        for _ in range(times // 1000):
            for _ in range(1000):
                graph.replay()
            torch.npu.synchronize()
        return resident_bytes()

    warm = replay(3000)
    assert replay(10_000) - warm < 1 << 20
    assert counter.cpu().unique().tolist() == [13_000]


def test_graphed_callables_train_as_eager_does():
    torch.manual_seed(0)
    eager = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.ReLU(), torch.nn.Linear(16, 4))
    graphed = copy.deepcopy(eager.npu())
    graphed = torch.npu.make_graphed_callables(graphed, (torch.randn(5, 8).npu(),))
    for _ in range(3):
        batch = torch.randn(5, 8).npu()
        for model in (eager, graphed):
            model.zero_grad()
            model(batch).square().sum().backward()
            with torch.no_grad():
                for parameter in model.parameters():
                    parameter -= 0.01 * parameter.grad
    for ours, theirs in zip(graphed.parameters(), eager.parameters()):
        assert torch.equal(ours.cpu(), theirs.cpu())


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["npugraphs", "npugraph_ex"])
def test_compiled_backends_match_eager(backend):
    import torchair

    # Other tests use this backend, which torch_npu cannot load once it has loaded npugraph_ex.
    torchair.get_npu_backend()
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.GELU(), torch.nn.Linear(16, 4))
    torch.compiler.reset()
    compiled = torch.compile(model.npu(), backend=backend)
    with torch.no_grad():
        for _ in range(4):
            batch = torch.randn(3, 8).npu()
            assert torch.equal(compiled(batch).cpu(), model(batch).cpu())


@pytest.mark.slow
@torch.no_grad()
def test_a_captured_decoding_loop_gives_the_tokens_of_the_cpu():
    import transformers

    torch.manual_seed(0)
    steps = 12
    config = transformers.LlamaConfig(
        vocab_size=200,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        initializer_range=0.3,
    )
    model = transformers.LlamaForCausalLM(config).eval()
    expected = torch.tensor([[7]])
    for _ in range(steps):
        expected = torch.cat([expected, model(expected).logits[:, -1:].argmax(-1)], dim=1)

    model.npu()
    cache = transformers.StaticCache(config, max_cache_len=steps)
    token, position = torch.tensor([[7]]).npu(), torch.tensor([[0]]).npu()
    slots = torch.arange(steps).npu().view(1, 1, 1, steps)

    def step():
        visible = slots <= position
        logits = model(token, visible, position_ids=position, past_key_values=cache).logits
        token.copy_(logits.argmax(-1))
        position.add_(1)

    step()
    tokens = [7, token.item()]
    graph, _ = capture(step)
    for _ in range(steps - 1):
        graph.replay()
        tokens.append(token.item())
    assert tokens == expected[0].tolist()
    assert len(set(tokens)) > 3
