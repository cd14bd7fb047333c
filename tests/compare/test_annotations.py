"""Each instruction's share, beside the newest perf's."""
import re

import pytest

from conftest import PERFSYM
from support.annotations import instructions
from support.peers import newest_perf

PROGRAM = """
#include <algorithm>
#include <map>
#include <random>
#include <string>
int main() {
    std::mt19937 random;
    std::map<std::string, int> counts;
    for (int i = 0; i < 600000; i++) counts[std::to_string(random() % 5000)]++;
    return counts.empty();
}
"""


def shares(lab, tool, options):
    text = lab.run(tool, "annotate", "--stdio", "-d", "app", *options.split()).stdout
    functions = re.split(r"^ (?:Percent|Samples|Period) .*\|", text, flags=re.M)[1:]
    return sorted([(address, numbers) for address, (numbers, _) in instructions(function).items()]
                  for function in functions)


@pytest.mark.parametrize("events, options", [
    ("cpu-clock", ""), ("cpu-clock", "--show-total-period"), ("{cpu-clock,task-clock}", "-n"),
    ("page-faults,cpu-clock", "--group --percent-type local-hits")])
def test_shares(lab, events, options):
    lab.need("g++")
    (lab.dir / "app.cc").write_text(PROGRAM)
    lab.sh(f"g++ -O2 -g app.cc -o app; $PERFSYM record -q -o perf.data -e '{events}' ./app")
    ours = shares(lab, PERFSYM, options)
    assert ours and ours == shares(lab, newest_perf(), options)
