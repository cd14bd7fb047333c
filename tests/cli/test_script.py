"""The layout of `script`. Expected lines are perf 7.2's, but for the documented differences."""
import subprocess

import pytest

from conftest import PERFSYM
from support.kernel import KERNEL_ID, TEXT, kallsyms, save
from support.perfdata import KERNEL, USER, USER_DEFERRED, Event, Recording
from support.terminal import BareTerminal

SCHEDULE, READ_ZERO = TEXT + 0x110, TEXT + 0x220


def machine(*events, **options):
    rec = Recording(*events, **options)
    rec.mmap(-1, TEXT, 0x1000, "[kernel.kallsyms]_text", offset=TEXT, build_id=KERNEL_ID,
             mode="kernel", time=0)
    rec.comm(7, "app", time=0)
    rec.mmap(7, 0x400000, 0x1000, "/no/app", offset=0x2000, time=0)
    return rec


def with_chain():
    rec = machine(Event(fields="ip tid time cpu period callchain"))
    rec.sample(7, SCHEDULE, mode="kernel", cpu=3, time=12_345_678_901,
               callchain=[KERNEL, SCHEDULE, READ_ZERO, USER, 0x400010, 0x5])
    return rec


def script(lab, rec, *options, **how):
    rec.write(lab.dir / "perf.data")
    return lab.perfsym("script", "--kallsyms", save(lab.dir / "kallsyms", kallsyms()), *options,
                       **how)


def test_call_chain(lab):
    assert script(lab, with_chain()).stdout == (
        "app       7 [003]    12.345678:       1000 cpu-clock: \n"
        "\tffffffff81000110 schedule+0x10 ([kernel.kallsyms])\n"
        "\tffffffff81000220 read_zero+0x20 ([kernel.kallsyms])\n"
        "\t          400010 [unknown] (/no/app)\n"
        "\t               5 [unknown] ([unknown])\n\n")


@pytest.mark.parametrize("options, expected", [
    ("-G", "             app       7 [003]    12.345678:       1000 cpu-clock:  "
           "ffffffff81000110 schedule+0x10 ([kernel.kallsyms])\n"),
    ("-F comm,pid,tid", "             app       7/7       \n"),
    ("-F time --ns", "   12.345678901: \n"),
    ("-F misc,event", "K     cpu-clock: \n"),
    ("-G -F -comm,-tid,-cpu,-time,-period,-event,-symoff,-dso", " ffffffff81000110 schedule\n"),
    ("-F sw:cpu -F hw:tid", "[003] \n"),
    ("-F tid -F +cpu", "      7 [003] \n"),
    ("-F sw:", ""),
    ("-F ip --max-stack 1", "\n\tffffffff81000110\n\n"),
    ("-F ip,sym --stop-bt x,schedule", "\n\tffffffff81000110 schedule\n\n"),
    ("-F ip --hide-unresolved", "\n\tffffffff81000110\n\tffffffff81000220\n\n"),
    ("-G -F ip,srcline", " ffffffff81000110\n  [kernel.kallsyms][ffffffff81000110]\n"),
])
def test_fields(lab, options, expected):
    assert script(lab, with_chain(), *options.split()).stdout == expected


@pytest.mark.parametrize("fields, status, message", [
    ("pid,event,addr,ip", 255, "Samples for 'cpu-clock' event do not have ADDR attribute set. "
                               "Cannot print 'addr' field."),
    ("ip,symoff", 255, "Display of offsets requested but symbol is not selected."),
    ("srcline", 255, "sample IP is not selected"),
    ("tod", 255, "missing clock data"),
    ("hw:", 255, "hardware events do not exist"),
    ("ip,+sym", 129, "Cannot mix +-field with overridden fields"),
    ("colour", 129, "Invalid field requested: 'colour'"),
    ("brcntr", 129, "'brcntr' is not supported"),
    ("gpu:ip", 129, "Invalid event type"),
    ("sw:trace", 129, "'trace' not valid for software events"),
    ("", 129, "Cannot set fields to 'none'"),
])
def test_refused_fields(lab, fields, status, message):
    done = script(lab, with_chain(), "-F", fields, check=False)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


def test_addresses_of_every_length(lab):
    addresses = [0] + [0xfedcba9876543210 >> shift for shift in range(0, 64, 3)]
    rec = Recording(Event(fields="ip tid callchain"))
    rec.sample(7, 1, callchain=[USER, *addresses])
    assert script(lab, rec, "-F", "ip").stdout == (
        "\n" + "".join(f"\t{address:16x}\n" for address in addresses) + "\n")


def test_one_place_at_two_addresses_in_two_styles(lab):
    chained = Event("a", fields="identifier ip tid callchain")
    flat = Event("b", fields="identifier ip tid")
    rec = Recording(chained, flat)
    for pid, base in ((7, 0x7f0000), (8, 0x1000)):
        rec.mmap(pid, base, 0x1000, "/no/lib")
        rec.sample(pid, base + 4, callchain=[USER, base + 4])
        rec.sample(pid, base + 4, event=flat)
    assert lab.script(rec, "-F", "ip,dsoff") == ["7f0004 (/no/lib+0x4)"] * 2 + [
        "1004 (/no/lib+0x4)"] * 2


def test_deep_chains_are_whole(lab):
    rec = Recording(Event(fields="ip tid callchain"))
    rec.sample(7, 1, callchain=[USER, *range(1, 301)])
    assert len(lab.script(rec, "-F", "ip")) == 300


def test_garbage_that_looks_like_a_marker_spares_the_chain(lab):
    """A walk through code without frame pointers can pick up any number, such as -1."""
    rec = Recording(Event(fields="ip tid callchain"))
    rec.sample(7, 1, callchain=[USER, 1, 2, 2**64 - 1])
    assert lab.script(rec, "-F", "ip") == ["1", "2"]


def test_the_idle_task_keeps_its_name(lab):
    rec = Recording()
    rec.sample(7, 1, tid=0)
    rec.sample(0, 1)
    assert lab.script(rec, "-F", "comm")[-1] == "swapper"


def test_a_pipe_prints_as_a_file_does(lab):
    rec = with_chain()
    rec.write(lab.dir / "perf.data")
    assert lab.perfsym("script", "-i", "-", "-F", "comm", input=rec.as_pipe()).stdout == (
        "             app \n")


def test_misc_names_one_mode(lab):
    rec = Recording()
    for mode in ("kernel", "user", "hypervisor", "guest_kernel", "guest_user"):
        rec.sample(7, 1, mode=mode)
    assert lab.script(rec, "-F", "misc") == list("KUHGg")


def test_control_characters_are_escaped(lab):
    rec = Recording(Event("e\n"))
    rec.comm(7, "a\x1b[2J")
    rec.mmap(7, 0x1000, 0x1000, "/b\n\tc")
    rec.sample(7, 0x1000)
    text = script(lab, rec, "--show-task-events", "--show-mmap-events", "--header").stdout
    assert not set(text) & set("\x1b\t")
    assert text.endswith(r"e\x0a:              1000 [unknown] (/b\x0a\x09c)" + "\n")


@pytest.mark.parametrize("option, times", [
    ("--reltime", ["0.000000:", "0.000002:", "0.000007:"]),
    ("--deltatime", ["0.000000:", "0.000002:", "0.000005:"])])
def test_relative_times(lab, option, times):
    rec = Recording()
    for time in (5000, 7000, 12000):
        rec.sample(7, 1, time=time)
    assert lab.script(rec, "-F", "time", option, "--jobs", 4,
                      env={"PERFSYM_BATCH_ITEMS": "1"}) == times


def test_time_of_day(lab):
    rec = Recording()
    rec.features[29] = rec.pack("IIQQ", 1, 1, 86400 * 10**9, 5 * 10**9)
    rec.sample(7, 1, time=66_500_000_000)
    assert lab.script(rec, "-F", "tod") == ["1970-01-02 00:01:01.500000"]


@pytest.mark.parametrize("fields, expected", [
    ("brstack", " 0xffffffff81000110/0x400010/P/-/-/7/CALL/-  0x1/0x2/M/X/A/0//- \n"),
    ("brstacksym", "schedule+0x10/[unknown]/P/-/-/7/CALL/- [unknown]/[unknown]/M/X/A/0//- \n"),
    ("brstackoff,dso", " 0xffffffff81000110 ([kernel.kallsyms])/0x2010 (/no/app)/P/-/-/7/CALL/- "
                       " 0x1 ([unknown])/0x2 ([unknown])/M/X/A/0//- \n")])
def test_branch_stacks(lab, fields, expected):
    rec = machine(Event(fields="ip tid time branch_stack", branch_type=8))
    rec.sample(7, 0x400010, branches=[(SCHEDULE, 0x400010, 2 | 7 << 4 | 4 << 20), (1, 2, 13)])
    assert script(lab, rec, "-F", fields).stdout == expected


def test_registers(lab):
    rec = Recording(Event(fields="ip regs_user regs_intr", user_regs=0x180, intr_regs=1))
    rec.sample(7, 1, regs=[0x7ffc, 0x401], intr_regs=[9])
    assert script(lab, rec, "-F", "iregs,uregs").stdout == (
        " ABI:2    AX:0x9  ABI:2    SP:0x7ffc    IP:0x401 \n")


def test_memory_access_is_shown_by_default_for_raw_events(lab):
    rec = Recording(Event("loads", type=4,
                          fields="addr weight_struct data_src phys_addr data_page_size"))
    rec.sample(7, 1, addr=0xabc, data_src=0x268100142, weight_struct=30 | 5 << 32 | 6 << 48,
               phys_addr=0x123, data_page_size=4096)
    assert script(lab, rec, "-F", "-comm,-period").stdout == (
        "loads:              abc       268100142 |OP LOAD|LVL L1 hit|SNP None|TLB L1 or L2 hit"
        "|LCK No|BLK  N/A              30               5               6             123 4K\n")


def test_bpf_output(lab):
    rec = Recording(Event("out", config=10, fields="raw"))
    rec.sample(7, 1, raw=b"hello, bpf\0")
    assert script(lab, rec, "-F", "bpf-output").stdout == (
        "\n      BPF output: 0000: 68 65 6c 6c 6f 2c 20 62  hello, b\n"
        "                  0008: 70 66 00 00              pf..    \n"
        '      BPF string: "hello, bpf"\n\n')


def test_off_cpu_samples_are_those_of_the_thread_that_slept(lab):
    rec = machine(Event("offcpu-time", config=10, fields="identifier ip tid time period raw"))
    rec.sample(99, SCHEDULE, mode="kernel",
               raw=rec.pack("ii", 7, 7) + rec.words([5000, 3, USER, 0x400010, 0x400020, 0]))
    assert lab.script(rec, "-F", "comm,tid,period,ip,dso") == [
        "app 7 5000", "400010 (/no/app)", "400020 (/no/app)"]


def test_deferred_chains_apart(lab):
    rec = machine(Event(fields="ip tid time callchain",
                        flags="sample_id_all defer_callchain defer_output"))
    rec.sample(7, SCHEDULE, mode="kernel", callchain=[KERNEL, SCHEDULE, USER_DEFERRED, 0xc00])
    rec.deferred_callchain(7, 0xc00, [0x400010])
    assert script(lab, rec, "-F", "tid,ip,sym", "--no-merge-callchains").stdout == (
        "      7 \n\tffffffff81000110 schedule\n\t             c00 (cookie)\n\n"
        "      7 DEFERRED CALLCHAIN [cookie: c00]\n\t          400010 [unknown]\n\n")


def test_inlined_frames_need_a_name_or_a_line(lab):
    lab.need("gcc", "nm")
    save(lab.dir / "a.c", "volatile int x;\n"
         "static inline __attribute__((always_inline)) void inner(void)\n"
         '{ __asm__ volatile("here: nop"); }\n'
         "int main(void) { x++; inner(); return x; }\n")
    lab.sh("gcc -g -O1 -no-pie a.c -o a && nm a >names")
    at = {line.split()[2]: int(line.split()[0], 16)
          for line in open(lab.dir / "names") if line[0] != " "}["here"]
    rec = Recording(Event(fields="ip tid callchain"))
    rec.mmap(7, 0x400000, 0x2000, lab.dir / "a")
    rec.sample(7, at, callchain=[USER, at])
    lab.sh("objcopy -N here a")

    def lines(*options):
        return lab.script(rec, "--trust-paths", *options)
    assert lines("-F", "ip,sym,dso") == [f"{at:x} inner (inlined)", f"{at:x} main ({lab.dir}/a)"]
    assert lines("-F", "ip,sym,srcline") == [
        f"{at:x} inner", "a.c:3 (inlined)", f"{at:x} main", "a.c:4"]
    assert lines("-F", "ip,srcline", "--no-inline", "--full-source-path") == [
        f"{at:x}", f"{lab.dir}/a.c:3"]
    assert lines("-F", "ip") == [f"{at:x}"]


@pytest.mark.parametrize("options, paged", [([], True), (["--no-pager"], False)])
def test_pager_on_a_terminal(lab, options, paged):
    with_chain().write(lab.dir / "perf.data")
    with BareTerminal() as terminal:
        subprocess.run([PERFSYM, *options, "script", "-F", "tid"], cwd=lab.dir, check=True,
                       stdin=subprocess.DEVNULL, stdout=terminal.fd, timeout=60,
                       env=lab.env | {"PAGER": "sed s/^/paged:/"})
        assert terminal.written() == b"paged:" * paged + b"      7 \r\n"


@pytest.mark.parametrize("options, last_line", [
    ("--force --no-inline", "400010 [unknown] (/no/app)"),
    ("-F comm,pid,tid,cpu,time,event,ip,sym,dso,trace", "400010 [unknown] (/no/app)"),
    ("-F+srcline", "app[2010]"),
    ("--show-mmap-events -F comm,pid", "app 7"),
    ("--show-mmap-events -F ip,brstack --pid 7", "400010 0x1/0x2/-/-/-/0//-"),
    ("--show-task-events -F pid,time,ip,brstack -F -sym", "7 1.000001: 400010 0x1/0x2/-/-/-/0//-"),
    ("-F pid,brstack", "7 0x1/0x2/-/-/-/0//-"),
    ("--show-task-events --no-itrace -F pid,event,addr,ip", "7 cpu-clock: 0 400010"),
    ("--itrace=bep -F pid,tid,time,flags,ip,addr,sym,symoff,synth,dso,event,period",
     "7/7 1.000001: 1000 cpu-clock: 0 400010 [unknown] (/no/app)"),
])
def test_command_lines_of_other_tools(lab, options, last_line):
    rec = machine(Event(fields="ip tid time addr cpu period branch_stack", branch_type=8))
    rec.sample(7, 0x400010, branches=[(1, 2)])
    assert lab.script(rec, *options.split())[-1].endswith(last_line)
