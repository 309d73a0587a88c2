"""Starts `vllm serve` on loopback, and has several clients stream from it at once.

python -m tests.vllm_client.serve
"""

import json
import shlex
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import requests
import transformers

from tests.guides.pages import ROOT, commands_of

from . import judging, small_models

SERVE, ASK = map(shlex.split, commands_of("serve-a-language-model").splitlines())
CLIENTS, REQUESTS, NEW_TOKENS = 8, 64, 16
THINGS = ["a lighthouse", "tea", "the moon", "a bicycle", "rain", "chess", "an owl", "bread"]
TASKS = ["Describe", "Praise", "Define", "Explain", "Sell me", "Question", "Rhyme on", "Recall"]
# Longer than a block of the cache, and than a step's budget.
PREAMBLE = " ".join(f"Rule {n}: be brief, exact and kind about {THINGS[n % 8]}." for n in range(12))


class Server:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        options = f"--port {self.port} --max-num-batched-tokens 96 --max-num-seqs 16"
        self.process = subprocess.Popen([*SERVE, *options.split()])

    def ask(self, method, path, **options):
        with requests.Session() as session:
            session.trust_env = False  # No proxy.
            return session.request(method, self.url + path, timeout=600, **options)

    def wait_until_ready(self):
        while self.process.poll() is None:
            try:
                return self.ask("GET", "/health").raise_for_status()
            except requests.ConnectionError:
                time.sleep(0.5)
        sys.exit("the server ended")

    def stream(self, messages, length):
        body = {"messages": messages, "max_tokens": length, "temperature": 0, "ignore_eos": True}
        body |= {"stream": True, "return_token_ids": True}
        with self.ask("POST", "/v1/chat/completions", json=body, stream=True) as answer:
            answer.raise_for_status()
            for line in answer.iter_lines():
                if line.startswith(b"data: {"):
                    yield from json.loads(line[6:])["choices"][0].get("token_ids") or []

    def metric(self, name):
        lines = self.ask("GET", "/metrics").text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))

    def resident_bytes(self):
        main = psutil.Process(self.process.pid)
        return sum(each.memory_info().rss for each in [main, *main.children(recursive=True)])


def conversation(number):
    question = {"role": "user", "content": f"{TASKS[number // 8]} {THINGS[number % 8]}."}
    return [{"role": "system", "content": PREAMBLE}, question] if number % 2 else [question]


def misbehave(server):
    """Leaves a stream early, and sends requests that make no sense. Gives their statuses."""
    abandoned = server.stream(conversation(1), 2000)
    next(abandoned)
    abandoned.close()
    bodies = ["{not json", '{"prompt": [999999]}', '{"prompt": "a", "max_tokens": 100000}']
    kind = {"Content-Type": "application/json"}
    return [server.ask("POST", "/v1/completions", data=b, headers=kind).status_code for b in bodies]


def main():
    model, server = SERVE[2], Server()
    try:
        server.wait_until_ready()
        with ThreadPoolExecutor(CLIENTS) as clients:
            answers = clients.map(
                lambda n: list(server.stream(conversation(n), NEW_TOKENS)), range(REQUESTS)
            )
            statuses = [status for _ in range(3) for status in misbehave(server)]
            answers = list(answers)
        result = {
            "statuses": statuses,
            "answer": subprocess.check_output([*ASK, str(server.port)], cwd=ROOT, text=True),
            "cache_hits": server.metric("vllm:prefix_cache_hits_total"),
            "resident_gib": server.resident_bytes() / 2**30,
        }
    finally:
        server.process.terminate()
        server.process.wait()

    reference, behind = small_models.load(model), []
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    for number, tokens in enumerate(answers):
        prompt = tokenizer.apply_chat_template(conversation(number), add_generation_prompt=True)
        expected = judging.log_probabilities(reference, prompt["input_ids"], tokens)
        behind += judging.shortfalls(expected, tokens).tolist()
    judging.report(behind, **result)


if __name__ == "__main__":
    main()
