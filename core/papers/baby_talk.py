"""Neural Baby Talk (Lu et al., 2018): a sentence with slots, each of which is filled from a detection."""

from collections import Counter
from dataclasses import replace
from itertools import chain

import torch
from torch import Tensor, nn
from torch.nn import functional

from core.models.heads.basis import Basis
from core.models.heads.head import GATE, PLACE, Memory, Size, State, Trace, for_each_row
from core.models.heads.parts import CELLS, KEYS, PRESENT, Attention
from core.models.heads.views import BOXES, DETECTED, REGIONS
from core.models.heads.words import END
from core.papers.adaptive import Sentinel
from core.papers.up_down import UP_DOWN, UpDown
from core.sight.detector import coco_classes
from core.sight.names import classes_named, object_lexicon
from core.training.heads.objects import MOST_NAMES, object_names
from core.training.heads.paper import Facts, Survey

SLOTS, DETECTED_FROM = 8, 0.5
_LEARNED_FROM = 0.005  # of the paired photos
POINTER, CLASSES, FILLING = "pointer", "classes", "filling"
"""Log-probabilities of each slot and then the sentinel; each slot's class; and what chooses the word for it."""
_SLOTS, _SLOT_KEYS, _PLACES, _USABLE = "slots", "slot_keys", "places", "usable"


class BabyTalk(UpDown):
    views = (REGIONS, DETECTED)

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        names = torch.full((len(basis.facts["objects"]), MOST_NAMES, 2), END)
        for number, own in enumerate(basis.facts["objects"]):
            for rank, forms in enumerate(own):
                spelled = [token for form in forms for token in basis.vocabulary.spell(form)]
                names[number, rank] = torch.tensor([spelled[0], spelled[-1]] if spelled else [END, END])
        self.names = nn.Buffer(names, persistent=False)
        self.name_odds = nn.Buffer(torch.tensor(basis.word_odds)[names].logsumexp(dim=2), persistent=False)
        # A class that is not learned is read as the nearest one that is.
        meanings, learned = self.embeddings[names[:, 0, 0]], torch.tensor(basis.facts["learned"])
        likeness = functional.normalize(meanings) @ functional.normalize(meanings).T
        self.learned = nn.Buffer(learned, persistent=False)
        self.read_as = nn.Buffer(meanings[likeness.masked_fill(~learned, -2).argmax(dim=1)], persistent=False)
        self.slot = nn.Linear(size.width + self.embeddings.shape[1] + 5, size.attention)
        self.pointer = Attention(size.attention, size.hidden, size.attention)
        self.sentinel = Sentinel(size.width, size)
        self.filler_query = nn.Linear(size.hidden, size.attention)
        self.name_key = nn.Linear(self.embeddings.shape[1], size.attention, bias=False)
        self.plurality = nn.Linear(size.attention, 2)

    def look(self, views: Memory) -> Memory:
        memory, (classes, chances) = super().look(views), views[DETECTED].unbind(dim=2)
        # In training, the others would only teach it never to point at them.
        offered = self.learned if self.training else self.names[:, 0, 0] != END
        chances, places = (chances * offered[classes.long()]).topk(min(SLOTS, chances.shape[1]))
        photos = torch.arange(len(places), device=self.device)[:, None]
        classes = classes[photos, places].long()
        parts = memory[CELLS][photos, places], self.read_as[classes], views[BOXES][photos, places]
        slots = self.slot(torch.cat([*parts, chances[..., None]], dim=2)).relu()
        return memory | {
            _SLOTS: slots,
            _PLACES: places,
            CLASSES: classes,
            _USABLE: chances > DETECTED_FROM,
            _SLOT_KEYS: self.pointer.key(slots),
        }

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        before = state[2]
        state, trace = super().step(memory, state, word)
        hidden, cell = state[2:4]
        scores = self.pointer.scores({KEYS: memory[_SLOT_KEYS], PRESENT: memory[_USABLE]}, hidden)
        writing = self.sentinel.score(self.sentinel(word, before, cell), hidden, self.pointer)
        pointer = torch.cat([scores, writing], dim=1).float().log_softmax(dim=1)
        filling = (self.filler_query(hidden)[:, None] + for_each_row(memory[_SLOTS], len(word))).relu()
        return state, trace | {POINTER: pointer, CLASSES: for_each_row(memory[CLASSES], len(word)), FILLING: filling}

    def slot_words(self, trace: Trace) -> tuple[Tensor, Tensor]:
        """[rows, slots, forms]: each word that a slot could be filled with, and the chance of that slot and word."""
        classes, filling = trace[CLASSES], trace[FILLING]
        keys, tokens = self.name_key(self.embeddings[self.names[..., 0]]), self.names[classes]
        odds = (keys[classes] * filling[:, :, None]).sum(dim=3) / filling.shape[2] ** 0.5 + self.name_odds[classes]
        names = odds.float().masked_fill(tokens[..., 0] == END, -1e4).softmax(dim=2)
        slots, numbers = trace[POINTER][:, :-1].exp(), self.plurality(filling).float().softmax(dim=2)
        chances = slots[..., None, None] * names[..., None] * numbers[:, :, None]
        return tokens.flatten(2), chances.flatten(2)

    def textual(self, trace: Trace) -> Tensor:
        return trace[POINTER][:, -1:] + super().log_probs(trace)

    def log_probs(self, trace: Trace) -> Tensor:
        tokens, chances = self.slot_words(trace)
        return (self.textual(trace).exp().scatter_add(1, tokens.flatten(1), chances.flatten(1)) + 1e-30).log()

    def true_log_probs(self, trace: Trace, tokens: Tensor) -> Tensor:
        """A word that names a detection is learned as a slot, and any other as text."""
        visual, textual = self._both_ways(trace, tokens)
        return torch.where(visual.sum(dim=1) > 0, (visual.sum(dim=1) + 1e-30).log(), textual)

    def explain(self, memory: Memory, tokens: Tensor) -> Trace:
        trace = self.unroll(memory, tokens)
        visual, textual = self._both_ways({name: own.flatten(0, 1) for name, own in trace.items()}, tokens.flatten())
        places = memory[_PLACES].gather(1, visual.argmax(dim=1).view_as(tokens))
        is_slot = (visual.sum(dim=1) > textual.exp()).view_as(tokens)
        return trace | {PLACE: places.where(is_slot, -1), GATE: 1 - trace[POINTER][..., -1].exp()}

    def _both_ways(self, trace: Trace, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Each slot's chance of giving the word, and the log-probability of writing it as text."""
        words, chances = self.slot_words(trace)
        visual = (chances * ((words == tokens[:, None, None]) & (words != END))).sum(dim=2)
        return visual, self.textual(trace).gather(1, tokens[:, None])[:, 0]


def _facts(survey: Survey) -> Facts:
    """A class that no caption names still gets its word."""
    objects = object_names(material := survey.material)
    lacking = {form for names in objects for form in chain(*names[:1]) if not material.vocabulary.spell(form)}
    paired = [material.samples[example.photo] for example in material.examples]
    lexicon = object_lexicon(material.samples)
    photos = Counter(name for sample in paired for name in classes_named(sample.captions, lexicon))
    classes, fewest = coco_classes(), _LEARNED_FROM * len(paired)
    learned = [bool(names) and photos[classes[number]] > fewest for number, names in enumerate(objects)]
    return {"objects": objects, "words": sorted(lacking), "learned": learned}


BABY_TALK = replace(
    UP_DOWN,
    head=BabyTalk,
    method=f"""\
An `up-down` decoder that either writes a word or points at one of the detector's {SLOTS} surest finds. A sentinel
stands for writing. A slot is filled from the detection's class: one layer picks among its names, and another singular
or plural. Such a word has the detection's box. A class that few or no paired captions name is pointed at as if it were
the nearest that many do, and then gets its own name.

Departures: those of `up-down`. Training uses no boxes: a word's regions are all the detections of its class. Only names
of one word fill slots, and they start from their frequency in text. The search adds up the ways to reach a word.""",
    facts=_facts,
)
