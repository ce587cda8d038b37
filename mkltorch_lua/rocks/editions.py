"""Which `rnn` a repository was written for.

In October 2017 the index's `rnn` changed from Element-Research's to Torch's, which dropped classes,
masks zeros differently, and cannot be loaded together with dpnn. Most programs are older.
"""

import re
from collections.abc import Iterable

EARLIER_RNN = "https://github.com/Element-Research/rnn"
LATER_RNN_MODULE = "rnn.RecLSTM"

_EARLIER = re.compile(
    r"rnn\.recursive[A-Z]\w*|nn\.(Recurrent|SeqBRNN|TrimZero|LinearNoBias|ReverseTable|Serial"
    r"|Inception|Clip|\w*MaskZero\w*)\b|maskZero|trimZero|userPrev(Output|Cell)"
)
_LATER = re.compile(
    r"nn\.((Rec|Step|SeqB)(LSTM|GRU)|(Linear|Lookup)RNN|ReverseSequence|VariableLength)|setZeroMask"
)


def wants_earlier_rnn(names: Iterable[str], requires_dpnn: bool) -> bool:
    """`names` are those in the repository's code, dots included."""
    text = " ".join(names)
    return not _LATER.search(text) and bool(requires_dpnn or _EARLIER.search(text))
