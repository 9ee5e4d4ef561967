import platform
import subprocess
import sys

import pytest

PAGE_FAULTS = """
import resource, numpy
from straddled.core import blocks
{setting}
before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
for at in blocks.blocks(10_000, 784):
    temporaries = [numpy.ones((at.stop - at.start, 784)) for _ in range(4)]
    del temporaries
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""


def page_faults(setting=""):
    return int(subprocess.check_output([sys.executable, "-c", PAGE_FAULTS.format(setting=setting)]))


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is glibc that gives the memory back")
def test_the_temporaries_of_one_block_are_reused_for_the_next():
    assert page_faults() < page_faults("blocks.REUSED_BYTES = 0") / 5
