"""Tracepoint payloads, by formats that are sound and by formats that are not."""
import pytest

from support.kernel import KERNEL_ID, TEXT, kallsyms, save
from support.perfdata import KERNEL, Event, Recording
from support.tracing import trace_format, tracing_data

FIELDS = [("int count", 8, 4), ("__data_loc char[] label", 12, 4), ("unsigned long site", 16, 8),
          ("char tag[4]", 24, 4)]


def recording(print_format, name="demo:tick", order="<", count=3, fields=FIELDS, label=b"hi\0",
              sampled="ip tid time cpu raw", **tracing):
    rec = Recording(Event(name, sampled, type=2, config=300), order=order)
    rec.features[1] = tracing_data("demo", trace_format("tick", 300, fields, print_format),
                                   order=order, **tracing)
    rec.mmap(-1, TEXT, 0x1000, "[kernel.kallsyms]_text", offset=TEXT, build_id=KERNEL_ID,
             mode="kernel", time=0)
    payload = rec.pack("HBBiiIQ4s", 300, 0, 0, 7, count, len(label) << 16 | 28, TEXT + 0x110, b"ab")
    rec.sample(7, TEXT + 0x200, mode="kernel", raw=payload + label, time=10**9,
               callchain=[KERNEL, TEXT + 0x200])
    return rec


def lines(lab, rec, *options):
    return lab.script(rec, "--kallsyms", save(lab.dir / "kallsyms", kallsyms()), *options)


@pytest.mark.parametrize("order", "<>")
def test_payload(lab, order):
    rec = recording('"n=%d %s at %pS %s", REC->count * 2, __get_str(label), REC->site, REC->tag',
                    order=order)
    assert lines(lab, rec) == [":7 7 [000] 1.000000: demo:tick: n=6 hi at schedule+0x10 ab"]


def test_call_chains_come_by_default(lab):
    rec = recording('"n=%d", REC->count', sampled="ip tid time callchain raw")
    assert lines(lab, rec) == [":7 7 1.000000: demo:tick: n=3",
                               "ffffffff81000200 read_zero+0x0 ([kernel.kallsyms])"]


def test_constant_strings(lab):
    rec = recording('"%s", REC->site', strings=b'0xffffffff81000110 : "Start of work"\n')
    assert lines(lab, rec, "-F", "trace") == ["Start of work"]


def test_an_event_without_a_name_takes_its_formats(lab):
    recording('""', name=None).write(lab.dir / "perf.data")
    assert lab.perfsym("evlist", "--trace-fields").stdout == (
        "demo:tick: trace_fields: count,label,site,tag\n")


def test_payloads_cannot_break_lines(lab):
    rec = recording('"%s", __get_str(label)', label=b"a\nb\x1b\0")
    assert lines(lab, rec, "-F", "trace") == [r"a\x0ab\x1b"]


@pytest.mark.parametrize("print_format, count", [
    ('"%d", 10 / REC->count', 0),
    ('"%d", 10 % REC->count', 0),
    ('"%d", REC->tag[REC->count]', 2**30),
    ('"%s", __print_hex(REC->tag, REC->count)', 2**30),
    ('"%s", __print_array(REC->tag, REC->count, 8)', 2**30),
    ('"%*d", REC->count, 1', 2**30),
    ('"%s", __print_symbolic(REC->count, { 1 / 0, "x" })', 3),
    ('"%d", ' + "(" * 200000, 3),
    ('"%d", REC->', 3),
], ids=range(9))
def test_a_hostile_format_gives_the_bare_fields(lab, print_format, count):
    [line] = lines(lab, recording(print_format, count=count), "-F", "trace")
    assert f"count={count} label=hi" in line


def test_fields_beyond_any_payload_are_left_out(lab):
    rec = recording('"%d", REC->far', fields=[("int far", 2**30, 4)])
    assert lines(lab, rec, "-F", "tid,trace") == ["7"]


def test_missing_formats_are_reported(lab):
    rec = recording('""')
    del rec.features[1]
    rec.write(lab.dir / "perf.data")
    done = lab.perfsym("script", "-F", "event,trace")
    assert done.stdout == "demo:tick: \n"
    assert "formats of its tracepoints are missing" in done.stderr


def test_plugins_of_the_user_are_not_loaded(lab):
    lab.need("gcc")
    folder = lab.home / ".local/lib/traceevent/plugins"
    folder.mkdir(parents=True)
    save(lab.dir / "p.c", "#include <stdlib.h>\n"
         "__attribute__((constructor)) void loaded(void) { abort(); }\n")
    lab.run("gcc", "-shared", "-fPIC", "p.c", "-o", folder / "p.so")
    assert lab.script(recording('"n=%d", REC->count'), "-F", "trace",
                      env={"TRACEEVENT_PLUGIN_DIR": str(folder)}) == ["n=3"]


def test_output_is_the_same_for_any_number_of_jobs(lab):
    rec = recording('"n=%d", REC->count')
    for count in range(200):
        rec.sample(7, 1, raw=rec.pack("HBBii", 300, 0, 0, 7, count))
    for jobs in (1, 2, 8):
        assert lab.script(rec, "-F", "trace", "--jobs", jobs, env={"PERFSYM_BATCH_ITEMS": "3"}) == [
            f"n={count}" for count in (3, *range(200))]
