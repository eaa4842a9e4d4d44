"""Asking a language model, in this process or at an OpenAI-compatible endpoint."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from cortiflow.errors import InputError

if TYPE_CHECKING:
    from cortiflow.features.loading import Checkpoint

Conversation = list[dict[str, str]]
Chat = Callable[[list[Conversation], int], list[str]]
"""From conversations, and the tokens that an answer needs, to their next answers."""
KEY_VARIABLE = "CORTIFLOW_CHAT_KEY"
_PROMPTS_AT_ONCE = 20
_TIMEOUT_SECONDS = 120


def in_process(checkpoint: "Checkpoint", device: str) -> Chat:
    """Load a chat model, which answers greedily.

    Parameters
    ----------
    checkpoint : Checkpoint
    device : str

    Raises
    ------
    InputError
        If it has no chat template.
    """
    import torch
    import transformers

    tokenizer = checkpoint.tokenizer()
    if not tokenizer.chat_template:
        raise InputError(f"'{checkpoint.name}' is no chat model: it has no chat template.")
    model = checkpoint.model("auto" if device != "cpu" else torch.float32, transformers.AutoModelForCausalLM).to(device)
    tokenizer.padding_side = "left"
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token

    def ask(prompts: list[Conversation], tokens: int) -> list[str]:
        answers: list[str] = []
        for start in range(0, len(prompts), _PROMPTS_AT_ONCE):
            chats = prompts[start : start + _PROMPTS_AT_ONCE]
            options = {"add_generation_prompt": True, "padding": True, "return_tensors": "pt", "return_dict": True}
            inputs = tokenizer.apply_chat_template(chats, **options).to(device)
            # Small models otherwise repeat one word to the end.
            written = model.generate(**inputs, max_new_tokens=tokens, do_sample=False, repetition_penalty=1.1)
            answers += tokenizer.batch_decode(written[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        return answers

    return ask


def at_endpoint(endpoint: str, model: str) -> Chat:
    """Ask a server. Redirects are not followed, so the words and the key go to this address alone.

    Parameters
    ----------
    endpoint : str
        An OpenAI-compatible address, with or without `/chat/completions`.
    model : str
        Its name there.
    """
    import urllib3

    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{KEY_VARIABLE} holds characters that no key has.")
    retries = urllib3.Retry(4, backoff_factor=1, status_forcelist=(429, 500, 502, 503, 504), allowed_methods=None)
    client = urllib3.PoolManager(headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=_TIMEOUT_SECONDS)
    url = endpoint.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"

    def answer(prompt: Conversation) -> str:
        request = {"model": model, "messages": prompt}
        try:
            response = client.request("POST", url, json=request, retries=retries, redirect=False)
        except urllib3.exceptions.HTTPError as error:
            raise ConnectionError(f"{endpoint} gave no answer, also when retried ({type(error).__name__}).") from None
        if response.status != 200:  # The body may repeat the key.
            raise InputError(f"{endpoint} answered {response.status}. Check the address, the model and {KEY_VARIABLE}.")
        try:
            return str(response.json()["choices"][0]["message"]["content"] or "")
        except (ValueError, LookupError, TypeError):
            return ""

    return lambda prompts, tokens: list(map(answer, prompts))
