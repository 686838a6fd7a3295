"""Professor Forcing (Lamb et al., 2016): a model's states should look the same whether it is led or runs free."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence

from core.models.heads.head import FEATURES, Head, Memory
from core.papers.show_tell import SHOW_TELL
from core.training.heads.material import Example
from core.training.heads.objectives import Classroom, CrossEntropy
from core.training.heads.paper import CAPTIONS
from core.training.heads.sampling import draw

GOOD_ENOUGH, TOO_GOOD = 0.75, 0.99
"""The discriminator's accuracy, above which the generator listens to it, and above which it stops learning."""


class Discriminator(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.reader, self.verdict = nn.GRU(width, width // 4, bidirectional=True), nn.Linear(2 * (width // 4), 1)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        """The log-odds that each sequence was teacher-forced."""
        _, ends = self.reader(pack_padded_sequence(states, lengths.cpu(), batch_first=True, enforce_sorted=False))
        return self.verdict(torch.cat(list(ends), dim=1))[:, 0].float()


class ProfessorForcing(CrossEntropy):
    def __init__(self, head: Head, room: Classroom) -> None:
        super().__init__(head, room)
        self.discriminator = Discriminator(head.word_out.in_features)
        self.accuracy = nn.Buffer(torch.tensor(0.5))

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        memory, tokens, real = self.read(batch)
        trace = self.head.unroll(memory, tokens)
        firsts = slice(None, None, len(tokens) // len(batch))
        forced, lengths = trace[FEATURES][firsts], real[firsts].sum(dim=1)
        contest = self.contest(forced, self.free_states(memory, *forced.shape[:2]), lengths)
        return self.losses(trace, tokens, real) | contest

    def free_states(self, memory: Memory, rows: int, steps: int) -> Tensor:
        choose = torch.no_grad()(lambda _, trace: draw(self.head.log_probs(trace)))
        return self.head.roll_out(memory, rows, steps, choose)[1][FEATURES]

    def contest(self, forced: Tensor, free: Tensor, lengths: Tensor) -> dict[str, Tensor]:
        """Both kinds of sequence have the same lengths, or length would give the mode away."""
        odds = self.discriminator(torch.cat([forced, free]).detach(), lengths.repeat(2))
        margins = torch.cat([odds[: len(forced)], -odds[len(forced) :]])
        self.accuracy.lerp_((margins > 0).float().mean(), 0.1)
        losses = {}
        if self.accuracy <= TOO_GOOD:
            losses["discriminator"] = -functional.logsigmoid(margins).mean()
        if self.accuracy > GOOD_ENOUGH:
            frozen = {name: weight.detach() for name, weight in self.discriminator.named_parameters()}
            fooled = functional_call(self.discriminator, frozen, (free, lengths))
            losses["fooling"] = -functional.logsigmoid(fooled).sum() / lengths.sum()
        return losses


PROFESSOR_FORCING = replace(
    SHOW_TELL,
    method=f"""\
`show-tell`, trained against a bidirectional GRU that tells its teacher-forced states from its free-running ones. The
gradient passes through the states, not the sampled words. The captioner listens while the discriminator is right more
than {GOOD_ENOUGH:.0%} of the time, and the discriminator rests above {TOO_GOOD:.0%}. It is dropped after training.

Departures: one caption of each photo takes part in the contest, and accuracy is a moving average.""",
    stages=(CAPTIONS._replace(objective=ProfessorForcing),),
)
