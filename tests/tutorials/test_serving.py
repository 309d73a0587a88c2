"""A real TorchServe, with examples/serve/, on loopback."""

import contextlib
import io
import json
import os
import re
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import numpy as np
import psutil
import pytest
import torch
from PIL import Image
from torchvision import transforms

from tests.client_environment import ClientEnvironment
from tests.models.agreement import ROOT, cat_photo, from_hub

SERVE = ClientEnvironment("serve")
EXAMPLE = ROOT / "examples" / "serve"
IMAGENET = transforms.Compose(
    [
        transforms.CenterCrop(224),
        transforms.ToTensor(),
        transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
)


def encode(picture, format="PNG", **options):
    content = io.BytesIO()
    picture.save(content, format, **options)
    return content.getvalue()


def write_configuration(path):
    """The example's, on ports that are free. Returns the one for inference."""
    with contextlib.ExitStack() as held:
        ports = []

        def free_port(_):
            ports.append(
                held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            )
            return str(ports[-1])

        text = (EXAMPLE / "config.properties").read_text()
        path.write_text(re.sub(r"\b(808|707)\d$", free_port, text, flags=re.M))
    return ports[0]


class Server:
    def __init__(self, folder, process, port):
        self.folder, self.process, self.port = folder, process, port

    @property
    def log(self):
        return (self.folder / "output.txt").read_text()

    def wait_for_the_model(self):
        deadline = time.monotonic() + 300
        while "WORKER_MODEL_LOADED" not in self.log:
            is_starting = self.process.poll() is None and "WORKER_STOPPED" not in self.log
            assert is_starting and time.monotonic() < deadline, self.log
            time.sleep(0.2)

    def post(self, body, content_type="application/octet-stream"):
        with contextlib.closing(HTTPConnection("127.0.0.1", self.port, timeout=300)) as connection:
            connection.request(
                "POST", "/predictions/resnet18", body, {"Content-Type": content_type}
            )
            response = connection.getresponse()
            return response.status, json.load(response)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    # TorchServe keeps its process id and its workers' sockets in the temporary folder.
    settings = {"TMPDIR": folder, "TEMP": folder, "SM_TELEMETRY_LOG": None, "TS_CONFIG_FILE": None}
    package = EXAMPLE / "package.sh"
    from_hub(lambda _: SERVE.run(package, cwd=folder, **settings), "timm/resnet18.a1_in1k")
    port = write_configuration(folder / "config.properties")
    command = "torchserve --start --foreground --ncs --ts-config=config.properties"
    command += " --model-store=models --models resnet18=resnet18.mar"
    with (
        (folder / "output.txt").open("w") as output,
        subprocess.Popen(
            command.split(),
            cwd=folder,
            env=SERVE.variables(**settings),
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as process,
    ):
        try:
            server = Server(folder, process, port)
            server.wait_for_the_model()
            yield server
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def test_it_recognises_the_cat_however_it_is_saved(server):
    cat, turned = cat_photo(), Image.Exif()
    turned[0x0112] = 3  # The orientation: upside down.
    for content in (
        encode(cat),
        encode(cat.convert("RGBA"), "WEBP", lossless=True),
        encode(cat.rotate(180), exif=turned),
    ):
        status, answer = server.post(content)
        assert (status, next(iter(answer))) == (200, "285: Egyptian cat")
        assert answer["285: Egyptian cat"] > 0.5
    assert "a batch of 1 on npu:0" in server.log


def test_a_thin_strip_is_no_burden(server):
    assert server.post(encode(Image.new("L", (1, 60_000))))[0] == 200


def test_each_of_200_requests_gets_its_own_answer(server):
    corners = np.random.default_rng(0).integers(0, (451 - 256, 300 - 256), (25, 2))
    pictures = [cat_photo().crop((x, y, x + 256, y + 256)) for x, y in corners]
    with torch.no_grad():
        scores = torch.jit.load(server.folder / "resnet18.pt")(
            torch.stack([*map(IMAGENET, pictures)])
        )
    best = scores.softmax(1).topk(5)
    assert torch.pdist(best.values.log(), p=float("inf")).min() > 0.01, "answers must differ"

    good = [encode(picture) for picture in pictures]
    bad = [
        (b"no picture", "image/png"),
        (good[0][:2000], "image/png"),
        (b"{\xff", "application/json"),
        (b"\xff\xfe", "text/plain"),
        (b"", "image/jpeg"),
        (encode(Image.new("1", (9000, 9000))), "image/png"),
    ]
    requests = [bad[i // 11 % len(bad)] if i % 11 == 0 else (good[i % 25],) for i in range(200)]
    with ThreadPoolExecutor(8) as clients:
        responses = list(clients.map(lambda request: server.post(*request), requests))

    for i, (status, answer) in enumerate(responses):
        if i % 11 == 0:
            assert status == 400
            assert answer["error"].startswith("cannot read the picture: ")
        else:
            assert status == 200
            assert [int(name.split(":")[0]) for name in answer] == best.indices[i % 25].tolist()
            assert list(answer.values()) == pytest.approx(best.values[i % 25].tolist(), rel=2e-3)
    assert max(map(int, re.findall(r"a batch of (\d+) on npu:0", server.log))) > 1
    assert "WORKER_STOPPED" not in server.log


def test_it_uses_loopback_alone(server):
    family = psutil.Process(server.process.pid).children(recursive=True)
    sockets = [each for process in family for each in process.net_connections("inet")]
    assert sum(each.status == psutil.CONN_LISTEN for each in sockets) >= 5
    addresses = {end.ip for each in sockets for end in (each.laddr, each.raddr) if end}
    assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1"}
