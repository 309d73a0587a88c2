"""Asks a server that `vllm serve` started on this machine: ask.py QUESTION [PORT]"""

import http.client
import json
import sys

question, port = sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 8000
body = {"messages": [{"role": "user", "content": question}], "max_tokens": 32, "temperature": 0}
server = http.client.HTTPConnection("127.0.0.1", port)
try:
    server.request(
        "POST", "/v1/chat/completions", json.dumps(body), {"Content-Type": "application/json"}
    )
except ConnectionError:
    sys.exit(f"no server listens on port {port} yet")
answer = json.load(server.getresponse())
if "choices" not in answer:
    sys.exit(f"the server says: {answer}")
print(answer["choices"][0]["message"]["content"])
