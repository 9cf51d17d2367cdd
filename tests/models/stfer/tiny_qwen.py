"""A Qwen3-VL with random weights, laid out as the default captioner's repository is."""

import json

import torch
from tokenizers.pre_tokenizers import ByteLevel
from transformers import Qwen2Tokenizer, Qwen3VLConfig, Qwen3VLForConditionalGeneration

MARKS = {
    "vision_start_token_id": "<|vision_start|>",
    "vision_end_token_id": "<|vision_end|>",
    "image_token_id": "<|image_pad|>",
    "video_token_id": "<|video_pad|>",
}
CHAT = (
    "{% for part in messages[0].content %}"
    "{{ part.text or '<|vision_start|><|image_pad|><|vision_end|>' }}{% endfor %}\n"
)


def write_tiny_qwen(folder):
    letters = sorted(ByteLevel.alphabet())
    tokenizer = Qwen2Tokenizer(vocab={letter: n for n, letter in enumerate(letters)}, merges=[])
    tokenizer.add_tokens(list(MARKS.values()), special_tokens=True)
    tokenizer.save_pretrained(folder)
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": CHAT}))

    shared = {"patch_size": 16, "temporal_patch_size": 2, "merge_size": 2}
    shared |= {"size": {"shortest_edge": 4096, "longest_edge": 65536}}
    shared |= {"processor_class": "Qwen3VLProcessor"}
    for name, part in {
        "preprocessor": {"image_processor_type": "Qwen2VLImageProcessorFast"},
        "video_preprocessor": {"video_processor_type": "Qwen3VLVideoProcessor"},
    }.items():
        (folder / f"{name}_config.json").write_text(json.dumps(shared | part))

    small = {"hidden_size": 32, "intermediate_size": 32, "initializer_range": 0.3}
    text = {"vocab_size": len(tokenizer), "num_hidden_layers": 1, "head_dim": 16}
    text |= {"num_attention_heads": 2, "num_key_value_heads": 2}
    text |= {"rope_parameters": {"rope_type": "default", "mrope_section": [4, 2, 2]}}
    vision = {"depth": 1, "num_heads": 2, "out_hidden_size": 32, "deepstack_visual_indexes": [0]}
    marks = {name: tokenizer.convert_tokens_to_ids(mark) for name, mark in MARKS.items()}
    torch.manual_seed(0)
    config = Qwen3VLConfig(text_config=small | text, vision_config=small | vision, **marks)
    Qwen3VLForConditionalGeneration(config).save_pretrained(folder)
    return folder
