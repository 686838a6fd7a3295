"""`hf:` models, on tiny random ones of three architectures."""

import json

import pytest
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from core import ControlError, Decoding, Steering, StudioError, load
from core.hub import SMOLVLM, hub_revision
from core.models.registry import find_model

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "<image>", "describe", *(f"word{number}" for number in range(24))]
LAYERS = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
VISION = LAYERS | {"image_size": 32, "patch_size": 16}
TEXT = LAYERS | {"vocab_size": len(WORDS), "pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
SIZE = {"size": {"height": 32, "width": 32}}
CHAT = "{% for part in messages[0].content %}{{ part.text or '<image>' }} {% endfor %}"


def tokenizer(wrapped):
    words = Tokenizer(models.WordLevel({word: token for token, word in enumerate(WORDS)}, "[UNK]"))
    words.pre_tokenizer, words.decoder = pre_tokenizers.WhitespaceSplit(), decoders.WordPiece()
    if wrapped:
        words.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    names = dict(zip(("pad_token", "unk_token", "bos_token", "eos_token"), WORDS, strict=False))
    return transformers.TokenizersBackend(tokenizer_object=words, extra_special_tokens=["<image>"], **names)


def blip():
    config = transformers.BlipConfig(text_config=TEXT | {"sep_token_id": 3}, vision_config=VISION)
    processor = transformers.BlipProcessor(transformers.BlipImageProcessorPil(**SIZE), tokenizer(wrapped=True))
    return transformers.BlipForConditionalGeneration(config), processor


def llava():
    parts = {"vision_config": transformers.CLIPVisionConfig(**VISION), "text_config": transformers.LlamaConfig(**TEXT)}
    model = transformers.LlavaForConditionalGeneration(transformers.LlavaConfig(**parts, image_token_index=4))
    settings = {"patch_size": 16, "chat_template": CHAT}
    return model, transformers.LlavaProcessor(transformers.BlipImageProcessorPil(**SIZE), tokenizer(False), **settings)


def vit_bert():
    parts = transformers.ViTConfig(**VISION), transformers.BertConfig(**TEXT)
    model = transformers.VisionEncoderDecoderModel(
        transformers.VisionEncoderDecoderConfig.from_encoder_decoder_configs(*parts)
    )
    model.generation_config.update(decoder_start_token_id=2, eos_token_id=3, pad_token_id=0)
    return model, transformers.ViTImageProcessorPil(**SIZE), tokenizer(wrapped=True)


@pytest.fixture(scope="module", params=[blip, llava, vit_bert])
def name(request, tmp_path_factory):
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp(request.param.__name__)
    for part in request.param():
        part.save_pretrained(folder)
    return f"hf:{folder}"


@pytest.mark.parametrize("decoding", [Decoding(1, 4), Decoding(3, 4), Decoding(max_tokens=4, temperature=1, seed=5)])
def test_a_caption_keeps_to_its_limit_and_says_when_that_cut_it(name, decoding, examples):
    captioner = load(name, "cpu")
    caption = captioner.caption(examples["cat"], decoding=decoding)
    assert 1 <= len(caption.words) <= 4
    assert caption.truncated or len(caption.words) < 4
    assert all(0 < word.probability < 1 and word.attention is None for word in caption.words)
    assert captioner.caption(examples["cat"], decoding=decoding) == caption


def test_a_prompt_is_used_and_never_echoed_or_else_refused(name, examples):
    def caption(prompt):
        return load(name, "cpu", prompt).caption(examples["cat"], decoding=Decoding(1, 2))

    assert caption(" ") == caption(None)
    if "vit_bert" in name:
        with pytest.raises(ControlError, match="takes no prompt"):
            caption("describe")
    else:
        assert caption("describe describe describe") != caption(None)
        assert len(caption("describe describe describe").words) <= 2


def test_controls_that_it_cannot_honour_are_refused(name, examples):
    with pytest.raises(ControlError, match="cannot be steered by objects"):
        load(name, "cpu").caption(examples["cat"], Steering(["dog"]))
    with pytest.raises(ControlError, match="writes one caption"):
        load(name, "cpu").captions(examples["cat"], 2)


def test_a_repositorys_own_code_is_never_run(tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForImageTextToText": "own.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    with pytest.raises(StudioError, match=r"Could not load hf:.*custom code"):
        load(f"hf:{tmp_path}", "cpu")
    assert not (tmp_path / "ran").exists()


def test_only_such_a_model_takes_a_prompt():
    with pytest.raises(ControlError, match="show-tell takes no prompt"):
        load("show-tell", prompt="Be brief")


def test_a_changed_folder_is_other_weights(tmp_path):
    (tmp_path / "model.safetensors").write_text("one")
    before = find_model(f"hf:{tmp_path}").weights_id
    assert find_model(f"hf:{tmp_path}").weights_id == before
    (tmp_path / "model.safetensors").write_text("other")
    assert find_model(f"hf:{tmp_path}").weights_id != before


def test_a_repositorys_weights_are_known_by_their_commit():
    assert hub_revision(SMOLVLM).startswith(find_model(f"hf:{SMOLVLM}").weights_id)
    with pytest.raises(StudioError, match="no/such/folder"):
        load("hf:no/such/folder", "cpu")
