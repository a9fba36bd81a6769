"""Tiny vision models of the real classes, and a scripted one for the protocols."""

from dataclasses import dataclass, field

_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m['role'] }}\n{% for c in m['content'] %}"
    "{% if c['type'] == 'image' %}IMAGE{% elif c['type'] == 'video' %}VIDEO"
    "{% else %}{{ c['text'] }}{% endif %}"
    "{% endfor %}<|im_end|>\n{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
_CONTROL = [
    *("<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"),
    *("<image>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>", "<video>"),
]
_TEXT = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "initializer_range": 0.3,  # large, so that answers depend on positions and pixels
}
_MROPE = {"rope_type": "default", "mrope_section": [2, 3, 3]}


def _tokenizer():
    import transformers as t
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(initial_alphabet=alphabet, special_tokens=_CONTROL, show_progress=False)
    tokenizer.train_from_iterator(["yes", "Yes", "no", "No", "Is there a cat? Answer yes or no."], trainer)
    # Version 4's processors insist on their own tokenizer class.
    wrapper = t.Qwen2TokenizerFast if t.__version__.startswith("4") else t.PreTrainedTokenizerFast
    return wrapper(tokenizer_object=tokenizer, eos_token="<|im_end|>", pad_token="<|im_end|>", unk_token=None)


def _qwen(kind, tokenizer, text):
    import transformers as t

    marks = {
        f"{name}_token_id": tokenizer.convert_tokens_to_ids(token)
        for name, token in zip(("vision_start", "vision_end", "image", "video"), _CONTROL[2:6], strict=True)
    }
    vision = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2, "out_hidden_size": 32}
    template = _TEMPLATE.replace("IMAGE", "<|vision_start|><|image_pad|><|vision_end|>")
    template = template.replace("VIDEO", "<|vision_start|><|video_pad|><|vision_end|>")
    size = {"shortest_edge": 64 * 64, "longest_edge": 128 * 128}
    text = {**text, "rope_scaling": dict(_MROPE)}
    if kind == "qwen2_5_vl":
        config = t.Qwen2_5_VLConfig(text_config=text, vision_config=vision, **marks)
        parts = t.Qwen2VLImageProcessor(size=size), tokenizer, t.Qwen2VLVideoProcessor(size=size)
        return t.Qwen2_5_VLForConditionalGeneration(config), t.Qwen2_5_VLProcessor(
            *parts, chat_template=template
        )
    vision |= {"deepstack_visual_indexes": [0], "num_position_embeddings": 16}
    config = t.Qwen3VLConfig(text_config={**text, "head_dim": 16}, vision_config=vision, **marks)
    parts = t.Qwen2VLImageProcessor(size=size, patch_size=16), tokenizer, t.Qwen3VLVideoProcessor(size=size)
    return t.Qwen3VLForConditionalGeneration(config), t.Qwen3VLProcessor(*parts, chat_template=template)


def _smolvlm(tokenizer, text):
    import transformers as t

    vision = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = t.SmolVLMConfig(
        text_config={**text, "model_type": "llama"},
        # transformers 5.20 needs an image's 4 tokens to be a multiple of the patch size.
        vision_config={**vision, "image_size": 32, "patch_size": 4},
        scale_factor=4,
        image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
        pad_token_id=tokenizer.pad_token_id,
    )
    sizes = {"size": {"longest_edge": 64}, "max_image_size": {"longest_edge": 32}}
    parts = t.SmolVLMImageProcessor(**sizes), tokenizer, t.SmolVLMVideoProcessor(**sizes)
    template = _TEMPLATE.replace("IMAGE", "<image>").replace("VIDEO", "<video>")
    processor = t.SmolVLMProcessor(*parts, image_seq_len=4, chat_template=template)
    return t.SmolVLMForConditionalGeneration(config), processor


def save_tiny_vlm(folder, kind="qwen2_5_vl", layers=2):
    """Random weights of "qwen2_5_vl", "qwen3_vl" or "smolvlm", saved as a hub checkpoint is."""
    import torch

    tokenizer = _tokenizer()
    ends = dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), tokenizer.eos_token_id)
    text = {**_TEXT, **ends, "vocab_size": len(tokenizer), "num_hidden_layers": layers}
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        model, processor = _smolvlm(tokenizer, text) if kind == "smolvlm" else _qwen(kind, tokenizer, text)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def save_tiny_detector(folder):
    """A YOLOS that always finds a cat with confidence 0.6 and never anything else."""
    import torch
    import transformers as t

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2, "num_attention_heads": 1}
    classes = dict(enumerate(["cat", "dog", "Traffic Light"]))
    model = t.YolosForObjectDetection(t.YolosConfig(**sizes, image_size=[32, 32], id2label=classes))
    head = model.class_labels_classifier.layers[-1]
    head.weight.data.zero_()
    head.bias.data.copy_(torch.tensor([0.6, 0.1, 0.1, 0.2]).log())
    model.save_pretrained(folder)
    t.YolosImageProcessor(size={"shortest_edge": 32, "longest_edge": 32}).save_pretrained(folder)
    return folder


@dataclass
class ScriptedVLM:
    """Replies from a list, and takes a frame's red level as the probability of yes."""

    replies: list = field(default_factory=list)
    asked: list = field(default_factory=list)
    name: str = "scripted"
    identity: str = "scripted"

    def generate(self, prompt, frames=(), *, history=(), max_new_tokens=256):
        self.asked.append((prompt, history))
        return self.replies.pop(0)

    def answer_probabilities(self, frames, questions, answers=("yes", "no")):
        self.asked.append(list(questions))
        red = frames[0].getpixel((0, 0))[0] / 255
        return [[red, 1 - red] for _ in questions]
