"""`record` on real kernels with what the build machine may lack: modules, BPF and kcore."""
import re

import pytest

from test_kernel import MODULES, check_against_kallsyms, names

RECORD = "perfsym record -o perf.data -e cpu-clock -F 499 -g"


def script_here(lab, *options):
    """With nothing but the cache that the guest filled."""
    lab.sh("tar xf cache.tar -C ~")
    return lab.perfsym("script", *options).stdout


@pytest.mark.parametrize("arch", ["arm64", "armhf", "amd64"])
def test_modules_and_bpf_programs_old_and_new(lab, guest, arch):
    """rmd160 is loaded in mid-recording and gone by the end; so is one of the BPF programs."""
    said = guest(lab, arch, f"""
        modprobe algif_hash; modprobe wp512
        echo 1 >/proc/sys/net/core/bpf_jit_enable
        workload load:0:early pin:0:/sys/fs/bpf/early
        cd /tmp
        {RECORD} -- sh -c 'workload user:1000 sys:1000 hash:1000:wp512
            modprobe rmd160; workload hash:1500:rmd160; cat /proc/kallsyms >kallsyms
            rmmod rmd160; workload get:0:/sys/fs/bpf/early filter:1000
            workload load:0:late filter:1000 unload:100'
        perf script >/share/perf.txt
        perf buildid-list >/share/ids.txt
        cp perf.data kallsyms /share
        tar cf /share/cache.tar -C ~ .debug
    """, modules=MODULES)
    assert "warning" not in said
    text = script_here(lab)
    check_against_kallsyms(text, lab.dir / "kallsyms")
    wanted = {"hot_a", "vfs_read", "wp512_process_buffer"}
    assert wanted | {"rmd160_transform"} <= names(text)
    programs = {name for name in names(text) if re.fullmatch("bpf_prog_[0-9a-f]{16}_.*", name)}
    assert {name.split("_")[-1] for name in programs} == {"early", "late"}
    early = {name for name in programs if name.endswith("_early")}
    assert wanted | early <= names((lab.dir / "perf.txt").read_text())
    for name in "[kernel.kallsyms]", "wp512.ko", "rmd160.ko", "/usr/bin/workload":
        assert name in (lab.dir / "ids.txt").read_text()


def test_interpreted_bpf(lab, guest):
    """Of Debian's kernels, the 32-bit Arm one can do without its JIT."""
    guest(lab, "armhf", f"""
        echo 0 >/proc/sys/net/core/bpf_jit_enable
        workload load:0:early pin:0:/sys/fs/bpf/early
        cd /tmp
        {RECORD} -- workload get:0:/sys/fs/bpf/early filter:1000 load:0:late filter:1000
        perfsym script >/share/script.txt
        perf script -D | grep PERF_RECORD_KSYMBOL >/share/ksymbols.txt || true
    """)
    found = names((lab.dir / "script.txt").read_text())
    assert "___bpf_prog_run" in found
    assert not any(name.endswith(("_early", "_late")) for name in found)
    # The kernel announces a later program even so, with a length of zero.
    assert "_early" not in (lab.dir / "ksymbols.txt").read_text()


@pytest.mark.parametrize("arch", ["arm64", "amd64"])
def test_kcore_holds_the_code_and_little_else(lab, guest, arch):
    guest(lab, arch, f"""
        modprobe algif_hash; modprobe wp512
        workload load:0:early pin:0:/sys/fs/bpf/early
        cd /tmp
        {RECORD} -N --kcore -- true
        {RECORD} -N --kcore -- workload get:0:/sys/fs/bpf/early filter:1000 hash:1000:wp512 sys:1000
        test -s perf.data.old/kcore_dir/kcore
        perf script >/share/perf.txt
        cp -r perf.data /share
    """, modules=MODULES)
    assert (lab.dir / "perf.data/kcore_dir/kcore").stat().st_size < 48 << 20
    text = lab.perfsym("script").stdout
    check_against_kallsyms(text, lab.dir / "perf.data/kcore_dir/kallsyms")
    assert "vfs_read" in names((lab.dir / "perf.txt").read_text())
    code = lab.perfsym("script", "-G", "-F", "ip,dso,insn").stdout.splitlines()
    for owner in "kernel.kallsyms", "wp512", "_early":
        lines = [line for line in code if owner in line]
        assert lines and all(re.search(r"insn:( [0-9a-f]{2})+", line) for line in lines)


def test_stacks_of_a_32_bit_machine_unwind(lab, guest):
    guest(lab, "armhf", """
        cd /tmp
        perfsym record -o perf.data -F 199 --call-graph dwarf -z -- workload user:1000 vdso:1000
        cp perf.data /share
        tar cf /share/cache.tar -C ~ .debug
    """)
    assert {"hot_a", "middle", "outer", "main"} <= names(script_here(lab))


def test_a_kernel_without_build_ids_in_mappings(lab, guest):
    """Linux 5.10 knows neither attr.build_id nor PERF_FORMAT_LOST."""
    guest(lab, "arm64", f"""
        cd /tmp
        cp /usr/bin/workload app
        {RECORD} -- sh -c './app user:1000 sys:1000; rm app'
        cp perf.data /share
        tar cf /share/cache.tar -C ~ .debug
    """, options=("-k", "bullseye"))
    assert "build_id" not in lab.perfsym("evlist", "-v").stdout
    text = script_here(lab, "--show-mmap-events")
    assert re.search(r"<[0-9a-f]{40}>\]: r-xp /tmp/app", text)
    assert {"hot_a", "vfs_read"} <= names(text)


def test_refusals_name_the_setting(lab, guest):
    said = guest(lab, "armhf", """
        echo nobody:x:65534:65534::/tmp:/bin/sh >>/etc/passwd
        chmod 1777 /tmp
        cd /tmp
        for level in 3 2 1; do
            echo $level >/proc/sys/kernel/perf_event_paranoid
            echo "level $level"
            su nobody -c 'perfsym record -e cpu-clock -o user.data -- workload sys:50' || true
        done
        echo "level 1, all"
        su nobody -c 'perfsym record -a -o user.data true' || true
    """)
    forbidden, user_only, hidden, whole = said.split("level ")[1:]
    assert "perf_event_paranoid=2" in forbidden and "Captured" not in forbidden
    assert "user space only" in user_only and "Captured" in user_only
    assert "Captured" in hidden and "user space only" not in hidden
    assert "perf_event_paranoid=0" in whole
