"""A rule of the simulator, with a small kernel that breaks it.

Every kernel runs twice. With `ok` false it must fail, naming the call; with `ok` true it must pass,
which shows that the one difference is the fault.
"""

from collections.abc import Mapping
from typing import NamedTuple

import pytest

from simulator import Violation
from tests.simulator.probes import SOCS

A = "auto a = Zeros();"
AB = "auto a = Zeros(), b = Zeros();"
QUEUE = "auto q = NewQueue(); auto t = q.AllocTensor<i16>();"


class Rule(NamedTuple):
    call: str
    says: str
    code: str
    socs: tuple = SOCS
    launch: Mapping = {}

    @property
    def snippet(self):
        return f"const bool ok = choice; {self.code}"

    def check(self, probes, soc):
        with pytest.raises(Violation, match=f"^{self.call}: .*{self.says}"):
            probes.run(self.snippet, soc, choice=0, **self.launch)
        probes.run(self.snippet, soc, choice=1, **self.launch)


def each_case(rules):
    cases = [(name, soc) for name, rule in rules.items() for soc in rule.socs]
    return pytest.mark.parametrize(("name", "soc"), cases)
