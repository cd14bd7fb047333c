"""Each sample meets the address space as it was at that moment."""
import random

import pytest

from support.perfdata import KERNEL, USER, Event, Recording


def objects(lab, rec, *options):
    return [line.split()[-1].strip("()") for line in lab.script(rec, "-F", "ip,dso", *options)]


def test_new_mapping_splits_the_one_below(lab):
    rec = Recording()
    rec.mmap(7, 0x1000, 0x9000, "/old", offset=0x100000)
    rec.sample(7, 0x4000)
    rec.mmap(7, 0x3000, 0x2000, "/new")
    for ip in (0x2fff, 0x4000, 0x5000, 0xa000):
        rec.sample(7, ip)
    assert lab.script(rec, "-F", "ip,dso,dsoff") == [
        "4000 (/old+0x103000)", "2fff (/old+0x101fff)", "4000 (/new+0x1000)",
        "5000 (/old+0x104000)", "a000 ([unknown])"]


def test_fork_copies_and_threads_share(lab):
    rec = Recording()
    rec.mmap(7, 0x1000, 0x1000, "/before")
    rec.fork(8, 7)
    rec.fork(7, 7, tid=9)
    rec.mmap(7, 0x1000, 0x1000, "/after")
    rec.sample(8, 0x1000)
    rec.sample(7, 0x1000, tid=9)
    assert objects(lab, rec) == ["/before", "/after"]


@pytest.mark.parametrize("marks", [dict(synthesized=True), dict(time=0)])
def test_synthesized_fork_copies_nothing(lab, marks):
    rec = Recording()
    rec.mmap(1, 0x1000, 0x1000, "/init", time=0)
    rec.fork(8, 1, **marks)
    rec.sample(8, 0x1000)
    assert objects(lab, rec) == ["[unknown]"]


def test_synthesized_fork_keeps_the_name(lab):
    rec = Recording()
    rec.comm(8, "early", time=0)
    rec.fork(8, 1, synthesized=True, time=0)
    rec.sample(8, 0x1000)
    assert lab.script(rec, "-F", "comm") == ["early"]


def test_exec_drops_the_old_image_once_the_new_one_runs(lab):
    rec = Recording(Event(fields="ip tid time callchain"))
    rec.mmap(7, 0x1000, 0x1000, "/shell")
    rec.comm(7, "app", exec=True)
    rec.mmap(7, 0x5000, 0x1000, "/app")
    rec.sample(7, 0, mode="kernel", callchain=[KERNEL, USER, 0x1000])
    rec.sample(7, 0x5000, callchain=[USER, 0x5000, 0x1000])
    assert objects(lab, rec) == ["/shell", "/app", "[unknown]"]


def test_exited_thread_is_known_until_its_pid_is_reused(lab):
    rec = Recording()
    rec.comm(1, "init")
    rec.comm(7, "app")
    rec.mmap(7, 0x1000, 0x1000, "/app")
    rec.exit(7)
    rec.sample(7, 0x1000)
    rec.fork(7, 1)
    rec.sample(7, 0x1000)
    assert lab.script(rec, "-F", "comm,ip,dso") == ["app 1000 (/app)", "init 1000 ([unknown])"]


def test_threads_outlive_their_leader_and_many_other_exits(lab):
    rec = Recording()
    rec.mmap(7, 0x1000, 0x1000, "/app")
    rec.fork(7, 7, tid=8)
    rec.exit(7)
    for pid in range(100, 9000):
        rec.fork(pid, 1)
        rec.exit(pid)
    rec.sample(7, 0x1000, tid=8)
    assert objects(lab, rec) == ["/app"]


def test_mapping_stored_many_rounds_late_still_applies(lab):
    rec = Recording()
    for time in range(20, 25):
        rec.sample(7, 0x1000, time=time)
        rec.round()
    rec.mmap(7, 0x1000, 0x1000, "/late", time=10)
    assert objects(lab, rec) == ["/late"] * 5
    # A pipe cannot be surveyed, so there it is only reported.
    assert "came after later samples" in lab.perfsym("script", "-i-", input=rec.as_pipe()).stderr


def long_recording(rounds):
    """24 MiB of samples, all at one address: enough that a report gambles on its round marks."""
    rec = Recording(Event(fields="ip tid time callchain"))
    rec.mmap(7, 0x1000, 0x1000, "/early", time=5)
    for time in range(100, 3100):
        rec.sample(7, 0x1000, time=time, callchain=[0x1000] * 1024)
        if rounds and time % 100 == 0:
            rec.round()
    return rec


@pytest.mark.parametrize("rounds", [True, False])
@pytest.mark.parametrize("time, counts", [
    (10, {"late": 3000}), (1100, {"late": 1999, "early": 1001}), (4000, {"early": 3000})])
def test_a_report_on_a_long_file_applies_a_late_mapping_too(lab, rounds, time, counts):
    rec = long_recording(rounds)
    rec.mmap(7, 0x1000, 0x1000, "/late", time=time)
    result = lab.perfsym("report", "--stdio", "-i", rec.write(lab.dir / "perf.data"), "-g", "none",
                         "--no-children", "-F", "sample,dso")
    rows = [line.split() for line in result.stdout.splitlines() if line and line[0] != "#"]
    assert {name: int(count) for count, name in rows} == counts
    assert "came after" not in result.stderr


def test_without_times_on_mappings_the_files_order_holds(lab):
    rec = Recording(Event(flags=""))
    rec.mmap(7, 0x1000, 0x1000, "/first")
    rec.sample(7, 0x1000, time=9)
    rec.mmap(7, 0x1000, 0x1000, "/second")
    rec.sample(7, 0x1000, time=5)
    assert objects(lab, rec) == ["/first", "/second"]


def random_history(seed, steps=6000, cpus=4):
    """A recording stored as per-CPU buffers, and each sample's object by a page-table model."""
    rng, rec = random.Random(seed), Recording()
    pages, wanted = {1: {}}, []
    for step in range(steps):
        pid, page, roll = rng.choice(list(pages)), rng.randrange(1, 40), rng.random()
        if roll < 0.1:
            count = rng.randrange(1, 9)
            rec.mmap(pid, page << 12, count << 12, f"/file{step}")
            pages[pid].update(dict.fromkeys(range(page, page + count), f"/file{step}"))
        elif roll < 0.12 and (child := rng.randrange(2, 12)) != pid:
            rec.fork(child, pid)
            pages[child] = dict(pages[pid])
        elif roll < 0.13:
            rec.comm(pid, "new", exec=True)
            pages[pid] = {}
        else:
            rec.sample(pid, page << 12)
            wanted.append(pages[pid].get(page, "[unknown]"))
    in_time_order, rec.records = rec.records, []
    for start in range(0, steps, 500):
        buffers = [[] for _ in range(cpus)]
        for record in in_time_order[start:start + 500]:
            rng.choice(buffers).append(record)
        rec.records += sum(buffers, [])
        rec.round()
    return rec, wanted


@pytest.mark.parametrize("jobs, batch", [(1, 0), (2, 1), (2, 7), (8, 1), (8, 0)])
def test_random_history_for_any_jobs_and_batch_size(lab, jobs, batch):
    rec, wanted = random_history(seed=jobs + batch)
    rec.write(lab.dir / "perf.data")
    for source, data in (("perf.data", b""), ("-", rec.as_pipe())):
        done = lab.perfsym("script", "-F", "ip,dso", "--jobs", jobs, "-i", source, input=data,
                           env={"PERFSYM_BATCH_ITEMS": str(batch)})
        assert [line.split()[-1][1:-1] for line in done.stdout.splitlines()] == wanted


def test_output_and_summary_are_identical_for_1_2_and_8_jobs(lab):
    random_history(seed=0)[0].write(lab.dir / "perf.data")
    runs = [lab.perfsym("script", "--jobs", jobs) for jobs in (1, 2, 8)]
    assert runs[0].stdout and "unnamed frames" in runs[0].stderr
    assert len({(run.stdout, run.stderr) for run in runs}) == 1
    assert lab.perfsym("script", "-q").stderr == ""
