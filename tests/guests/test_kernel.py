"""Real kernels of other architectures: perf records there, and perfsym reads there and here."""
import bisect
import re

import pytest

MODULES = "algif_hash wp512 rmd160"
FRAME = re.compile(r"^\t *([0-9a-f]+) (.*?)(?:\+0x([0-9a-f]+))? \((.*)\)$", re.M)
SAVE_KERNEL = """
cat /proc/kallsyms >/tmp/kallsyms
mkdir -p symfs/lib symfs/usr/bin
cp /tmp/kallsyms .
cp -r /lib/modules symfs/lib
cp /usr/bin/workload symfs/usr/bin
"""
SOURCES = "-q --comms workload --symfs symfs --kallsyms kallsyms"
SCRIPT = f"script {SOURCES}"
REPORT = f"report {SOURCES} --stdio -g none --no-children --dsos '[kernel.kallsyms],[wp512]'"


def frames(text):
    return {(int(address, 16), name, int(offset or "0", 16), owner)
            for address, name, offset, owner in FRAME.findall(text)}


def check_against_kallsyms(text, kallsyms):
    """Every frame of the core or a module is the nearest function that the kernel listed."""
    listed = {}
    for address, kind, name, *owner in map(str.split, kallsyms.read_text().splitlines()):
        if name == "_etext":
            text_end = int(address, 16)
        if kind in "tTwW" and name[0] != "$":
            listed.setdefault(int(address, 16), set()).add(
                (name, owner[0] if owner else "[kernel.kallsyms]"))
    starts, checked = sorted(listed), 0
    for address, name, offset, owner in frames(text):
        owner = re.sub(r".*/(\w+)\.ko.*", r"[\1]", owner)
        if owner.startswith("[") and owner not in ("[unknown]", "[vdso]"):
            if name == "[unknown]" and (owner != "[kernel.kallsyms]" or address >= text_end):
                continue  # a module's stub, or a pointer to data in one of 32-bit Arm's chains
            start = starts[bisect.bisect_right(starts, address) - 1]
            assert (name, owner) in listed[start] and offset == address - start, hex(address)
            checked += 1
    assert checked > 20


def names(text):
    return {name for _, name, _, _ in frames(text)}


@pytest.mark.parametrize("arch", ["arm64", "armhf", "s390x"])
def test_a_guest_prints_what_is_printed_here(lab, guest, arch):
    guest(lab, arch, f"""
        modprobe algif_hash; modprobe wp512
        perf record -q -e cpu-clock -F 499 -g --buildid-all -o /tmp/perf.data -- sh -c '
            modprobe rmd160
            workload user:200 sys:200 hash:200:wp512 hash:200:rmd160 load:0:spin filter:300'
        cp /tmp/perf.data .
        {SAVE_KERNEL}
        perfsym script -q -i /tmp/perf.data >live.txt
        # The guest would find these by itself.
        cp /usr/bin/busybox symfs/usr/bin
        tar -c /usr/lib/*/libc.so.6 /usr/lib/*/ld*.so.? 2>/dev/null | tar -xC symfs
        mkdir home/.debug
        cp -a ~/.debug/.build-id ~/.debug/?vdso? home/.debug
        rm -r ~/.debug
        perfsym {SCRIPT} >script.txt
        perfsym {REPORT} >report.txt
    """, modules=MODULES)
    here = lab.sh(f"$PERFSYM {SCRIPT}").stdout
    assert (lab.dir / "script.txt").read_text() == here
    assert (lab.dir / "report.txt").read_text() == lab.sh(f"$PERFSYM {REPORT}").stdout
    for text in here, (lab.dir / "live.txt").read_text():
        check_against_kallsyms(text, lab.dir / "kallsyms")
        assert {"read_zero", "wp512_process_buffer", "rmd160_transform"} <= names(text)


def test_modules_are_named_from_their_files_alone(lab, guest):
    guest(lab, "arm64", f"""
        modprobe algif_hash; modprobe wp512
        perf record -q -e cpu-clock -F 499 -g -o /tmp/perf.data -- workload hash:500:wp512
        cp /tmp/perf.data .
        {SAVE_KERNEL}
    """, modules=MODULES)

    def in_modules(*options):
        text = lab.perfsym("script", "--symfs", "symfs", *options).stdout
        return {frame for frame in frames(text) if re.search("wp512|alg", frame[3])}
    assert len(in_modules()) > 5
    assert in_modules() == in_modules("--kallsyms", "kallsyms")


def test_a_jited_program_far_from_the_text_costs_no_names(lab, guest):
    """On arm64 it lies terabytes away, in the kcore segment that also holds the kernel."""
    guest(lab, "arm64", f"""
        modprobe algif_hash; modprobe wp512
        workload load:0:pinned pin:0:/sys/fs/bpf/pinned
        cd /tmp
        perf record -q -e cpu-clock -F 499 -g -o perf.data -- \\
            workload get:0:/sys/fs/bpf/pinned filter:400 hash:200:wp512 sys:100
        perfsym script -q >/share/live.txt
        perfsym script -q -G -F ip,dso,insn >/share/code.txt
        perfsym --buildid-dir /tmp/cache buildid-cache --kcore /proc/kcore
        cd /share
        cp /tmp/perf.data .
        cp -r /tmp/cache home/.debug
        {SAVE_KERNEL}
    """, modules=MODULES)
    live = (lab.dir / "live.txt").read_text()
    check_against_kallsyms(live, lab.dir / "kallsyms")
    program, = {(name, owner) for _, name, _, owner in frames(live) if name.endswith("_pinned")}
    assert re.fullmatch("bpf_prog_[0-9a-f]{16}_pinned", program[0]) and program[0] == program[1]

    kcore, = (lab.home / ".debug").glob("?kernel.kcore?/*/*/kcore")
    assert kcore.stat().st_size < 32 << 20

    def kernel_code(text):
        return [line for line in text.splitlines() if re.match(" *ffff[0-9a-f]{12} ", line)]
    from_live_kcore = kernel_code((lab.dir / "code.txt").read_text())
    assert all(re.search(r"insn:( [0-9a-f]{2}){4}", line) for line in from_live_kcore)
    for owner in "kernel.kallsyms", "wp512", "_pinned":
        assert any(owner in line for line in from_live_kcore)
    assert kernel_code(lab.perfsym("script", "-G", "-F", "ip,dso,insn").stdout) == from_live_kcore


def test_hidden_addresses_are_refused_with_the_remedy(lab, guest):
    said = guest(lab, "armhf", """
        cd /tmp
        perf record -q -N -e cpu-clock -F 499 -o perf.data -- workload sys:200
        echo 2 >/proc/sys/kernel/kptr_restrict
        perfsym script -F ip,sym,dso 2>&1 >/share/script.txt
    """)
    assert "kptr_restrict" in said
    lines = [line for line in (lab.dir / "script.txt").read_text().splitlines() if "kernel" in line]
    assert lines and all("[unknown]" in line for line in lines)
