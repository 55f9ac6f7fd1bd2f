"""The direct mode against one ``generate`` call a row that writes its verdict out."""

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.common import cpu_seconds, publish
from benchmarks.llm_agreement import sample
from ensemble_eval.judges import Item
from ensemble_eval.judges.llm.factory import build_llm_judge

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROUNDS, QUESTIONS_A_ROUND = 3, 6


def written_out(model, tokenizer, prompt):
    """The usual way, at its cheapest: the same prompt, and no token beyond the verdict's line."""
    length = len(tokenizer.encode("Final answer: True")) + 1
    inputs = tokenizer.apply_chat_template(
        prompt.messages(), add_generation_prompt=True, return_tensors="pt"
    )
    model.generate(**inputs, do_sample=False, min_new_tokens=length, max_new_tokens=length)


def main():
    torch.set_num_threads(1)
    judge = build_llm_judge(f"llm:{MODEL}", device="cpu")
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
    tokenizer = AutoTokenizer.from_pretrained(MODEL)

    def one_by_one(items):
        for item in items:
            written_out(model, tokenizer, judge._ask(item)[0].prompt)

    warm_up = [Item("Paris", ("Paris",), "What is the capital of France?")]
    judge.judge(warm_up), one_by_one(warm_up)
    rows = sample(ROUNDS * QUESTIONS_A_ROUND)
    items = [Item(row.response, tuple(row.references), row.question) for row in rows.itertuples()]
    size = len(items) // ROUNDS
    direct = peer = 0.0
    for start in range(0, len(items), size):
        part = items[start : start + size]
        direct += cpu_seconds(judge.judge, part)
        peer += cpu_seconds(one_by_one, part)
    publish(
        rows=len(items),
        rows_a_second={"ours": len(items) / direct, "peer": len(items) / peer},
        ratio=peer / direct,
    )


if __name__ == "__main__":
    main()
