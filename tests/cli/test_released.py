"""What users stored with earlier releases still opens. tests/released/make-files made it."""
import collections
import shutil

import pytest

from conftest import ROOT

# As `record` counted them when it wrote each file.
SAMPLES = {("0.1.0", "with_id"): 47, ("0.1.0", "without_id"): 46}
UNPACKERS = {
    "cache": "tar xf cache.tar.xz -C ~",
    "archive": "$PERFSYM archive --unpack {name}.tar.bz2",
    "archive by tar": "mkdir ~/.debug; tar xf {name}.tar.bz2 -C ~/.debug",
    "cache archived anew": "tar xf cache.tar.xz -C ~; $PERFSYM archive -o new.tar {name}.data;"
                           "rm -r ~/.debug; $PERFSYM archive --unpack new.tar",
}


@pytest.mark.parametrize("unpacker", UNPACKERS)
@pytest.mark.parametrize("release, name", SAMPLES)
def test_every_sample_and_every_kind_of_name(lab, release, name, unpacker):
    lab.need("tar", "xz", "bzip2")
    shutil.copytree(ROOT / "tests/released" / release, lab.dir, dirs_exist_ok=True)
    lab.sh(UNPACKERS[unpacker].format(name=name))
    text = lab.perfsym("script", "-i", f"{name}.data", "-F", "comm,ip,sym").stdout
    samples = text.strip().split("\n\n")
    functions = collections.Counter(word for sample in samples for word in set(sample.split()))
    assert len(samples) == SAMPLES[release, name]
    # The program's own function is named after it, as is its thread.
    assert sum(sample.split().count(name) == 2 for sample in samples) > 5
    assert functions["generated"] > 2 and functions["vfs_read"] > 2
