"""Real llama.cpp and Ollama, serving a model small enough to load in a blink."""

import subprocess
from contextlib import suppress

import gguf
import httpx
import numpy

from tests.support import confined, eventually, free_port

TRAINED_CONTEXT = 5_120
PLAIN = "{{ range .Messages }}{{ .Content }}{{ end }}"
WITH_TOOLS = "{{ if .Tools }}{{ .Tools }}{{ end }}" + PLAIN


def write_tiny_model(path, words=(), *, stops=False):
    """One layer that always answers "a". Its tokens are bytes, so n letters make n + 1 tokens,
    unless it is given `words` to know. One that `stops` says it once."""
    width, heads = 64, 2
    vocabulary = {"<unk>": gguf.TokenType.UNKNOWN}
    vocabulary |= dict.fromkeys(["<s>", "</s>"], gguf.TokenType.CONTROL)
    vocabulary |= {f"<0x{byte:02X}>": gguf.TokenType.BYTE for byte in range(256)}
    beginnings = (word[:n].replace(" ", "▁") for word in words for n in range(1, len(word) + 1))
    vocabulary |= dict.fromkeys(beginnings, gguf.TokenType.NORMAL)
    writer = gguf.GGUFWriter(path, "llama")
    for key, value in {
        "context_length": TRAINED_CONTEXT,
        "embedding_length": width,
        "feed_forward_length": width,
        "block_count": 1,
        "head_count": heads,
        "head_count_kv": heads,
        "rope_dimension_count": width // heads,
        "layer_norm_rms_eps": 1e-5,
        "file_type": gguf.LlamaFileType.ALL_F32,
        "vocab_size": len(vocabulary),
        "tokenizer_model": "llama",
        "token_list": list(vocabulary),
        "token_types": list(vocabulary.values()),
        "token_scores": [0.0] * len(vocabulary),
        "unk_token_id": 0,
        "bos_token_id": 1,
        "eos_token_id": 2,
        "add_space_prefix": False,
        "chat_template": "{% for message in messages %}{{ message.content }}{% endfor %}",
    }.items():
        getattr(writer, f"add_{key}")(value)

    # The block is all zeros, so every embedding reaches the output unchanged.
    favours_a = numpy.zeros((len(vocabulary), width), "f4")
    favours_a[list(vocabulary).index("<0x61>")] = 1
    tensors = {"token_embd": numpy.ones_like(favours_a), "output": favours_a}
    if stops:
        tensors["token_embd"][list(vocabulary).index("<0x61>")] = tensors["output"][2] = -1
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        tensors[name] = numpy.ones(width, "f4")
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        tensors[f"blk.0.{name}"] = numpy.zeros((width, width), "f4")
    for name, tensor in tensors.items():
        writer.add_tensor(f"{name}.weight", tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


class ModelServer:
    def __init__(self, name, folder, model_file):
        self.program = confined(name)
        self.folder, self.model_file, self.port = folder, model_file, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        # llama.cpp's router sometimes hangs up on a connection that is used again.
        once = httpx.Limits(max_keepalive_connections=0)
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=60, limits=once)
        self.env = {"HOME": str(folder)}
        self.process = None

    def launch(self, arguments, ready_path):
        self.stop()
        with (self.folder / "model-server.log").open("a") as log:
            self.process = subprocess.Popen(
                [self.program, *arguments], env=self.env, cwd=self.folder, stdout=log, stderr=log
            )

        def ready():
            with suppress(httpx.TransportError):
                return self.http.get(ready_path).status_code == 200

        eventually(ready, 60)

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            self.process.wait(30)


class LlamaServer(ModelServer):
    def start(self, *flags, router=False):
        models = ["--models-dir", self.model_file.parent] if router else ["-m", self.model_file]
        self.launch([*models, "--offline", "-t", "1", "--port", str(self.port), *flags], "/health")

    def accepts(self, tokens):
        request = {"model": "tiny", "prompt": "a" * (tokens - 1), "max_tokens": 1}
        reply = self.http.post("/v1/completions", json=request)
        assert reply.status_code == 200 or "exceed_context_size" in reply.text, reply.text
        return reply.status_code == 200


class OllamaServer(ModelServer):
    def start(self, num_ctx=None, template=PLAIN, **settings):
        self.env |= {"OLLAMA_HOST": f"127.0.0.1:{self.port}", "OLLAMA_NO_CLOUD": "1", **settings}
        self.launch(["serve"], "/api/version")
        lines = [
            f"FROM {self.model_file}",
            f'TEMPLATE """{template}"""',
            "PARAMETER num_thread 1",
        ]
        lines += [f"PARAMETER num_ctx {num_ctx}"] if num_ctx else []
        (self.folder / "Modelfile").write_text("\n".join(lines))
        create = [self.program, "create", "tiny"]
        subprocess.run(create, env=self.env, cwd=self.folder, check=True, capture_output=True)

    def tokens_kept_of(self, tokens):
        messages = [{"role": "user", "content": "a" * (tokens - 1)}]
        request = {"model": "tiny", "messages": messages, "max_tokens": 1}
        return self.http.post("/v1/chat/completions", json=request).json()["usage"]["prompt_tokens"]

    def loaded(self):
        return bool(self.http.get("/api/ps").json()["models"])

    def unload(self):
        self.http.post("/api/generate", json={"model": "tiny", "keep_alive": 0})
        eventually(lambda: not self.loaded())
