"""The core image: which source names it, KASLR, and which address space a frame is in."""
import os
import platform
from pathlib import Path

import pytest

from support.kernel import (CORE, KERNEL_ID, MODULES, TEXT, KernelRecording, kallsyms, named, save,
                            vmlinux)
from support.perfdata import GUEST_KERNEL, HYPERVISOR, KERNEL, USER

SCHEDULE = "schedule+0x8 ([kernel.kallsyms])"
NAMELESS = "[unknown] ([kernel.kallsyms])"
UNMAPPED = "[unknown] ([unknown])"
SLIDE = 0x2a400000


def cache_entry(lab, member, contents, build_id=KERNEL_ID, root="home/.debug"):
    place = f"[kernel.kallsyms]/{build_id.hex()}"
    save(lab.dir / root / place / member, contents)
    link = lab.dir / root / ".build-id" / build_id.hex()[:2] / build_id.hex()[2:]
    link.parent.mkdir(parents=True, exist_ok=True)
    if not link.is_symlink():
        link.symlink_to("../../" + place)


@pytest.mark.parametrize("reference", ["_text", "_stext"])
@pytest.mark.parametrize("slide", [0, SLIDE, -0x400000])
def test_the_reference_symbol_undoes_kaslr(lab, reference, slide):
    core = [(0, "T", "_text"), (0x40, "T", "_stext"), *CORE[2:]]
    save(lab.dir / "kallsyms", kallsyms(core=core))
    rec = KernelRecording(TEXT + slide + 0x40 * (reference == "_stext"), reference=reference)
    assert named(lab, rec.hit(TEXT + slide + 0x108), "--kallsyms", "kallsyms") == [SCHEDULE]


@pytest.mark.parametrize("spoil", [
    lambda text: text.replace("\n", "\r\n"),
    lambda text: "\ufeff" + text,
    lambda text: "\n" + text.replace("\n", "\n \n"),
    lambda text: text.replace("ffffffff", "0xffffffff"),
    lambda text: text.replace("ffffffff", "FFFFFFFF"),
    lambda text: text.replace(" ", "\t").replace("\n", "  \n"),
    lambda text: "".join(reversed(text.splitlines(keepends=True))),
    lambda text: text.rstrip(),
])
def test_kallsyms_as_people_bring_it(lab, spoil):
    save(lab.dir / "kallsyms", spoil(kallsyms(xfs=[(MODULES, "xfs_read")])))
    rec = KernelRecording(TEXT).hit(TEXT + 0x108, MODULES + 4)
    assert named(lab, rec, "--kallsyms", "kallsyms") == [SCHEDULE, "xfs_read+0x4 ([xfs])"]
    assert lab.perfsym("script", "--kallsyms", "kallsyms").stderr == ""


def test_kallsyms_may_be_long_and_come_through_a_pipe(lab):
    core = [(0, "T", "_text")] + [(16 * n, "t", f"function_{n}") for n in range(1, 9000)]
    save(lab.dir / "kallsyms", kallsyms(core=core))
    KernelRecording().hit(*range(TEXT + 16, TEXT + 16 * 9000, 16)).write(lab.dir / "perf.data")
    text = lab.sh("$PERFSYM script -F ip,sym --kallsyms <(cat kallsyms)").stdout
    assert text.split()[1::2] == [name for _, _, name in core[1:]]


def test_a_bad_kallsyms_is_reported(lab):
    KernelRecording().hit(TEXT + 0x108).write(lab.dir / "perf.data")
    for option in "--kallsyms", "--vmlinux", "--guestkallsyms", "--guestmodules":
        done = lab.perfsym("script", option, "absent", check=False)
        assert done.returncode and "absent: No such file" in done.stderr
    save(lab.dir / "k", "<html>\n")
    assert "k is not used: it has no line" in lab.perfsym("script", "--kallsyms", "k").stderr
    save(lab.dir / "k", kallsyms().replace("t read_zero", "read_zero"))
    done = lab.perfsym("script", "--kallsyms", "k")
    assert "k: line 4 is not" in done.stderr and "schedule" in done.stdout


def test_a_kallsyms_of_another_kernel_is_refused_by_its_size(lab):
    rec = KernelRecording(TEXT + SLIDE, 0xd32).hit(TEXT + SLIDE + 0x108)
    save(lab.dir / "kallsyms", kallsyms(core=[*CORE[:-1], (0xd32, "T", "_etext")]))
    assert named(lab, rec, "--kallsyms", "kallsyms") == [SCHEDULE]
    save(lab.dir / "kallsyms", kallsyms())
    assert named(lab, rec, "--kallsyms", "kallsyms") == [NAMELESS]
    assert "another size" in lab.perfsym("script", "--kallsyms", "kallsyms").stderr


def test_the_last_alias_wins_and_labels_name_nothing(lab):
    core = [*CORE[:2], (0x100, "T", "first"), (0x100, "t", "last"), (0x100, "r", "data"),
            (0x104, "t", "$x"), (0x104, "t", ".Llabel"), (0x104, "A", "absolute"), CORE[-1]]
    save(lab.dir / "kallsyms", kallsyms(core=core))
    assert named(lab, KernelRecording().hit(TEXT + 0x108), "--kallsyms", "kallsyms") == [
        "last+0x8 ([kernel.kallsyms])"]


def test_no_symbol_reaches_across_a_hole(lab):
    save(lab.dir / "kallsyms", "0000000000004000 D per_cpu\n" + kallsyms())
    rec = KernelRecording(length=2**64 - 1 - TEXT).hit(0x401000, TEXT + 0x1008, MODULES)
    assert named(lab, rec, "--kallsyms", "kallsyms") == [UNMAPPED, NAMELESS, UNMAPPED]


@pytest.mark.parametrize("place", ["option", "cache"])
def test_an_all_zero_kallsyms_is_refused_with_the_remedy(lab, place):
    zeros = kallsyms(0, [(0, kind, name) for _, kind, name in CORE])
    options = ["--kallsyms", save(lab.dir / "kallsyms", zeros)] if place == "option" else []
    cache_entry(lab, "kallsyms", zeros if place == "cache" else "")
    assert named(lab, KernelRecording().hit(TEXT + 0x108), *options) == [NAMELESS]
    assert "kptr_restrict" in lab.perfsym("script", *options).stderr


def test_cached_kallsyms_of_any_boot_names_the_core(lab):
    cache_entry(lab, "kallsyms", kallsyms(xfs=[(MODULES, "xfs_read")]))
    rec = KernelRecording(TEXT + SLIDE).hit(TEXT + SLIDE + 0x108, MODULES)
    assert named(lab, rec) == [SCHEDULE, UNMAPPED]
    cache_entry(lab, f"kallsyms-{TEXT + SLIDE:016x}-{'0' * 16}",
                kallsyms(TEXT + SLIDE, ext4=[(MODULES, "ext4_read")]))
    assert named(lab, rec) == [SCHEDULE, "ext4_read+0x0 ([ext4])"]


@pytest.mark.parametrize("member", ["kallsyms", f"kallsyms-{TEXT:016x}-0", "elf", "debug"])
def test_the_cache_in_a_symfs_serves_the_kernel_too(lab, member):
    contents = kallsyms() if member.startswith("kallsyms") else vmlinux()
    cache_entry(lab, member, contents, root="root/.debug")
    rec = KernelRecording().hit(TEXT + 0x108)
    assert named(lab, rec) == [NAMELESS]
    assert named(lab, rec, "--symfs", "root") == [SCHEDULE]


@pytest.mark.parametrize("option", ["-k root/vmlinux", "--symfs root"])
def test_a_vmlinux_that_does_not_fit_in_memory_fails_the_run(lab, option):
    if lab.is_sanitized():
        pytest.skip("a sanitizer cannot run under `ulimit -v`")
    os.truncate(save(lab.dir / "root/vmlinux", vmlinux()), 4 << 30)
    assert named(lab, KernelRecording().hit(TEXT + 0x108), *option.split()) == [SCHEDULE]
    done = lab.sh(f"ulimit -v 2000000; $PERFSYM script --jobs 1 {option}", check=False)
    assert done.returncode and "out of memory" in done.stderr
    assert "cannot map root/vmlinux" in done.stderr and "ELF" not in done.stderr


def test_a_cached_kallsyms_needs_the_recorded_reference(lab):
    cache_entry(lab, "kallsyms", kallsyms())
    assert named(lab, KernelRecording(0, 0).hit(TEXT + 0x108)) == [NAMELESS]


@pytest.mark.parametrize("place", [
    "given", "cache", "symfs/usr/lib/debug/boot/vmlinux-1.0-test", "symfs/boot/vmlinux-1.0-test",
    "symfs/lib/modules/1.0-test/build/vmlinux", "symfs/usr/lib/debug/lib/modules/1.0-test/vmlinux",
    f"symfs/usr/lib/debug/.build-id/01/{KERNEL_ID.hex()[2:]}.debug"])
def test_a_vmlinux_is_found_moved_and_checked(lab, place):
    rec = KernelRecording(TEXT + SLIDE).hit(TEXT + SLIDE + 0x108, TEXT + SLIDE + 0x180)
    (lab.dir / "symfs").mkdir()
    options = ["-k", "given"] if place == "given" else ["--symfs", "symfs"] * (place != "cache")

    def install(contents):
        if place == "cache":
            cache_entry(lab, "elf", contents)
        else:
            save(lab.dir / place, contents)
    install(vmlinux())
    assert named(lab, rec, *options) == [SCHEDULE, NAMELESS]
    assert named(lab, rec, *options, "--ignore-vmlinux") == [NAMELESS] * 2
    install(vmlinux(build_id=b"\x99" * 20))
    assert named(lab, rec, *options) == [NAMELESS] * 2
    assert "another build" in lab.perfsym("script", *options).stderr


def test_dsoff_gives_a_place_in_the_vmlinux(lab):
    save(lab.dir / "image", vmlinux())
    rec = KernelRecording(TEXT + SLIDE).hit(TEXT + SLIDE + 0x108)
    assert lab.script(rec, "-F", "ip,dso,dsoff", "-k", "image")[0].endswith("(image+0x1108)")


def test_the_build_id_table_may_list_the_kernel_by_its_vmlinux(lab):
    rec = KernelRecording(build_id=None).hit(TEXT + 0x108)
    rec.build_id(save(lab.dir / "built/vmlinux", vmlinux()), KERNEL_ID, mode="kernel")
    assert named(lab, rec) == [f"schedule+0x8 ({lab.dir}/built/vmlinux)"]


def test_a_vmlinux_gives_inline_frames_and_lines(lab):
    lab.need("gcc", "nm")
    save(lab.dir / "core.c", "volatile int lock;\n"
         "static inline __attribute__((always_inline)) void spin(void) { lock = 1; }\n"
         "void schedule(void) { spin(); }\n")
    lab.sh("gcc -O2 -g -fcf-protection=none -nostdlib -static -Wl,-e,schedule -o image core.c"
           if platform.machine() == "x86_64" else
           "gcc -O2 -g -nostdlib -static -Wl,-e,schedule -o image core.c")
    linked = int(lab.sh("nm image | grep ' schedule'").stdout.split()[0], 16)
    rec = KernelRecording(linked + SLIDE, reference="schedule", build_id=None, arch=None,
                          fields="ip tid time callchain")
    rec.sample(1, linked + SLIDE, mode="kernel", callchain=[KERNEL, linked + SLIDE])
    lines = lab.script(rec, "-F", "ip,sym,srcline", "-k", "image")
    assert [line.split()[1] for line in lines[::2]] == ["spin", "schedule"]
    assert [line.split()[0] for line in lines[1::2]] == ["core.c:2", "core.c:3"]


def test_the_mode_alone_chooses_the_address_space(lab):
    """On s390x the kernel lies at addresses that processes use too."""
    save(lab.dir / "host", kallsyms(0x100000))
    save(lab.dir / "guest", kallsyms(0x100000, [CORE[0], (0x100, "T", "guest_idle"), CORE[-1]]))
    options = "--kallsyms", "host", "--guestkallsyms", "guest"
    rec = KernelRecording(0x100000, order=">", arch="s390x", fields="ip tid time callchain")
    for mode in "kernel", "user", "hypervisor", "guest_kernel", "guest_user":
        rec.hit(0x100108, mode=mode)
    in_guest = "guest_idle+0x8 ([guest.kernel.kallsyms])"
    assert named(lab, rec, "-G", *options) == [SCHEDULE, UNMAPPED, UNMAPPED, in_guest, UNMAPPED]

    rec = KernelRecording(0x100000, order=">", arch="s390x", fields="ip tid time callchain")
    rec.sample(1, 0x100108, callchain=[word for marker in (HYPERVISOR, GUEST_KERNEL, KERNEL, USER)
                                       for word in (marker, 0x100108)])
    assert named(lab, rec, *options) == [UNMAPPED, in_guest, SCHEDULE, UNMAPPED]


def test_a_guest_has_its_own_image_and_modules(lab):
    save(lab.dir / "guest", kallsyms(virtio=[(MODULES, "kick")], gone=[(MODULES + 0x9000, "f")]))
    save(lab.dir / "modules", f"\ufeffvirtio 16384 0 - Live {MODULES:#x} (E)\r\n\r\n"
                              f"blk 4096 1 virtio, Live {MODULES + 0x8000:#x}\r\n")
    save(lab.dir / "image", vmlinux())
    rec = KernelRecording().hit(TEXT + 0x108, MODULES + 0x3000, MODULES + 0x8000,
                                mode="guest_kernel").hit(TEXT + 0x108)
    assert named(lab, rec, "--guestkallsyms", "guest", "--guestmodules", "modules") == [
        "schedule+0x8 ([guest.kernel.kallsyms])", "kick+0x3000 ([virtio])", "[unknown] ([blk])",
        NAMELESS]
    assert named(lab, rec, "--guestvmlinux", "image")[::3] == [
        "schedule+0x8 ([guest.kernel.kallsyms])", NAMELESS]


def test_a_guests_modules_are_recorded_before_its_image(lab):
    save(lab.dir / "guest", kallsyms(virtio=[(MODULES, "kick")]))
    for slide, expected in (0, "kick+0x0"), (SLIDE, "[unknown]"):
        rec = KernelRecording()
        rec.module(MODULES, 0x1000, "[virtio]", mode="guest_kernel")
        rec.module(TEXT + slide, 0x1000, "[guest.kernel.kallsyms]_text", offset=TEXT + slide,
                   mode="guest_kernel")
        rec.hit(MODULES, mode="guest_kernel")
        assert named(lab, rec, "--guestkallsyms", "guest") == [f"{expected} ([virtio])"]


def test_simpleperf_embeds_a_kallsyms(lab):
    rec = KernelRecording(None)
    rec.features[129] = b"product_props\0phone\0"
    text = kallsyms(xfs=[(MODULES, "xfs_read")]).encode()
    rec.raw_record(32769, rec.pack("I", len(text)) + text + bytes(-(len(text) + 4) % 8))
    rec.module(0, 2**64 - 1, "[kernel.kallsyms]")
    assert named(lab, rec.hit(TEXT + 0x108, MODULES)) == [SCHEDULE, "xfs_read+0x0 ([xfs])"]


def test_hiperf_embeds_the_sampled_symbols_without_sizes(lab):
    rec = KernelRecording().hit(TEXT + 0x108, TEXT + 0x208)
    rec.features[192] = (rec.pack("I", 1) + rec.string("[kernel.kallsyms]")
                         + rec.pack("IQQ", 0, 2**64 - 1, 0) + rec.string("") + rec.pack("I", 2)
                         + rec.pack("QI", TEXT + 0x100, 0) + rec.string("schedule")
                         + rec.pack("QI", TEXT + 0x200, 0) + rec.string("read_zero"))
    assert named(lab, rec) == [SCHEDULE, "read_zero+0x8 ([kernel.kallsyms])"]


def test_a_vmlinux_is_downloaded_only_as_the_last_resort(lab):
    save(lab.dir / "server/buildid" / KERNEL_ID.hex() / "debuginfo", vmlinux())
    save(lab.dir / "kallsyms", kallsyms(core=[CORE[0], (0x100, "T", "listed"), CORE[-1]]))
    rec, env = KernelRecording().hit(TEXT + 0x108), {"DEBUGINFOD_URLS": f"file://{lab.dir}/server"}
    assert named(lab, rec, "--kallsyms", "kallsyms", env=env) == ["listed+0x8 ([kernel.kallsyms])"]
    assert not list(lab.home.rglob("debug*"))
    assert named(lab, rec, env=env) == [SCHEDULE]


@pytest.fixture(scope="module")
def running():
    """Addresses of the kernel that runs the tests, and its build ID."""
    try:
        rows = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
        notes = Path("/sys/kernel/notes").read_bytes()
    except OSError:
        pytest.skip("the kernel's symbols cannot be read")
    found = {row[2]: int(row[0], 16) for row in rows if row[2] in ("_stext", "_etext", "vfs_read")}
    start = notes.find(b"\x14\0\0\0\x03\0\0\0GNU\0")
    if len(found) < 3 or not found["_stext"] or start < 0:
        pytest.skip("the kernel hides its addresses, or has no build ID")
    return found | {"id": notes[start + 12:start + 32]}


def of_running_kernel(running, slide=0, **changes):
    options = dict(length=running["_etext"] - running["_stext"], reference="_stext",
                   build_id=running["id"], arch=platform.machine(), release=os.uname().release)
    return KernelRecording(running["_stext"] + slide, **options | changes)


@pytest.mark.parametrize("changes, name", [
    ({}, "vfs_read"),
    ({"slide": -0x200000}, "vfs_read"),
    ({"build_id": None}, "vfs_read"),
    ({"build_id": None, "release": None}, "vfs_read"),
    ({"build_id": KERNEL_ID}, "[unknown]"),
    ({"build_id": None, "release": "0.1-other"}, "[unknown]"),
    ({"build_id": None, "slide": -0x200000}, "[unknown]"),
    ({"build_id": None, "release": None, "length": 0x7654321}, "[unknown]"),
])
def test_the_running_kernel_names_only_recordings_of_itself(lab, running, changes, name):
    rec = of_running_kernel(running, **changes).hit(running["vfs_read"] + changes.get("slide", 0))
    assert lab.script(rec, "-F", "ip,sym")[0].split()[1] == name


def test_without_a_kernel_mapping_only_the_same_host_is_believed(lab, running):
    for hostname, expected in ((os.uname().nodename, "vfs_read+0x0 ([kernel.kallsyms])"),
                               ("its-twin", UNMAPPED)):
        rec = KernelRecording(None, arch=None, release=os.uname().release, hostname=hostname)
        assert named(lab, rec.hit(running["vfs_read"])) == [expected]


def test_unknown_modules_give_a_nameless_recording_away(lab, running):
    rec = of_running_kernel(running, build_id=None, release=None)
    rec.module(MODULES, 0x1000, "/lib/modules/4.14/no_such_module.ko")
    assert named(lab, rec.hit(running["vfs_read"])) == [NAMELESS]


def test_a_damaged_vmlinux_in_the_cache_does_not_hide_the_cached_kallsyms(lab):
    cache_entry(lab, "elf", vmlinux().replace(b"schedule\0read_zero", bytes(18)))
    cache_entry(lab, "kallsyms", kallsyms())
    assert named(lab, KernelRecording().hit(TEXT + 0x108)) == [SCHEDULE]


def test_a_wrong_cache_entry_does_not_hide_the_running_kernel(lab, running):
    size = running["_etext"] - running["_stext"]
    core = [(0, "T", "_stext"), (running["vfs_read"] - running["_stext"], "T", "wrong"),
            (size, "T", "_etext")]
    cache_entry(lab, "kallsyms", kallsyms(running["_stext"], core), running["id"])
    assert named(lab, of_running_kernel(running).hit(running["vfs_read"])) == [
        "vfs_read+0x0 ([kernel.kallsyms])"]
