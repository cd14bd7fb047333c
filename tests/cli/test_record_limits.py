"""`record` with few descriptors, little locked memory, and in namespaces and cgroups."""
import os
import re

import pytest

from support import live
from support.live import (LONE_UID, Background, build, leaves, need_recording, need_root, spinner,
                          wait_until, while_it_runs)
from support.sysfs import Sysfs, planned_attrs

RECORD = f"{live.RECORD} --all-user"
CPUS = os.cpu_count()
THREADS = 40
LATE = "noticed up to"
SLEEPERS = f"""
static void *rest(void *unused) {{ pause(); return unused; }}
SPINNER(ran)
int main(void) {{
    pthread_t thread;
    for (int i = 1; i < {THREADS}; i++) pthread_create(&thread, 0, rest, 0);
    fclose(fopen("ready", "w"));
    ran(60000);
}}"""
CAPABILITIES = "+perfmon,+dac_override"
LONE_USER = f"setpriv --reuid {LONE_UID} --inh-caps {CAPABILITIES} --ambient-caps {CAPABILITIES}"


@pytest.fixture(autouse=True)
def can_record():
    need_recording()


@pytest.mark.parametrize("spare, doorbell", [(14, False), (THREADS * CPUS + 40, True)])
def test_the_users_events_get_descriptors_first(lab, spare, doorbell):
    build(lab, "app", SLEEPERS, "-pthread")
    with Background(lab, "./app") as app:
        wait_until((lab.dir / "ready").exists)
        said = lab.sh(f"ulimit -n {THREADS * CPUS + spare}; "
                      f"{RECORD} -p {app.pid} {while_it_runs(app.pid)}").stderr
        assert leaves(lab)["ran"]
    assert (LATE in said and "`ulimit -n`" in said) != doorbell


def test_too_few_descriptors_for_the_events_themselves(lab):
    done = lab.sh(f"ulimit -n 20; {RECORD} -e {','.join(['cs'] * 20)} true", check=False)
    assert done.returncode and "raise `ulimit -n`" in done.stderr.splitlines()[-1]


def locked(lab, kib, options):
    need_root(lab, f"{LONE_USER} true")
    if int(lab.sh("cat /proc/sys/kernel/perf_event_paranoid").stdout) < 0:
        pytest.skip("the kernel does not limit locked memory")
    return lab.sh(f"ulimit -l {kib}; {LONE_USER} {RECORD} -N {options} -- "
                  "sh -c 'grep perf_event /proc/$PPID/maps'", check=False)


def ring_sizes(done):
    assert done.returncode == 0, done.stderr
    ranges = re.findall(r"^(\w+)-(\w+)", done.stdout, re.M)
    return sorted((int(end, 16) - int(start, 16)) // 1024 for start, end in ranges)


def test_the_usual_rings_come_before_the_doorbell(lab):
    done = locked(lab, 0, "")
    assert ring_sizes(done) == [516] * CPUS
    assert LATE in done.stderr and "locked memory" in done.stderr


def test_the_doorbell_comes_before_larger_rings(lab):
    """The limit would just hold rings of 1 MiB."""
    done = locked(lab, 512 * CPUS, "--call-graph dwarf")
    assert ring_sizes(done) == [8] * CPUS + [516] * CPUS and LATE not in done.stderr


def test_a_size_that_was_asked_for_comes_before_the_doorbell(lab):
    done = locked(lab, 512 * CPUS, "-m 1M")
    assert ring_sizes(done) == [1028] * CPUS and LATE in done.stderr
    done = locked(lab, 512 * CPUS, "-m 2M")
    assert done.returncode and "a lower -m" in done.stderr and LATE not in done.stderr


def test_no_timestamp(lab):
    spinner(lab, "app")
    lab.sh(f"taskset -c 0 {RECORD} --no-timestamp ./app")
    assert "TIME" not in lab.perfsym("evlist", "-v").stdout and leaves(lab)["ran"] > 20


def test_tasks_outside_our_pid_namespace_lend_each_other_no_names(lab):
    need_root(lab, "unshare -pf --mount-proc true")
    spinner(lab, "stranger")
    lab.sh("mkfifo turns")
    with Background(lab, "sh -c 'while :; do ./stranger 5; echo; done >turns'"):
        said = lab.sh(f"unshare -pf --mount-proc {RECORD} -N -a head -n 20 turns").stderr
    text = lab.perfsym("script", "--show-mmap-events", "--show-task-events").stdout
    assert "outside our PID namespace" in said and "stranger" not in text and "bin/head" in text


def test_the_proc_of_another_pid_namespace(lab):
    need_root(lab, "unshare -pf true")
    spinner(lab, "app")
    done = lab.sh(f"unshare -pf {RECORD} -p 1 true", check=False)
    assert done.returncode and "mount -t proc" in done.stderr
    assert "mount -t proc" in lab.sh(f"unshare -pf {RECORD} -N -a ./app 20").stderr
    assert leaves(lab)["ran"]
    assert "kthreadd" not in lab.perfsym("script", "-F", "comm", "--show-task-events").stdout


def test_a_group_has_one_cgroup(lab):
    Sysfs(lab).hybrid()
    assert len(planned_attrs(lab, "-e", "{cycles,instructions},cs", "-G", "a,a,b")) == 6
    done = lab.perfsym("record", "--dry-run", "-e", "{cs,faults}", "-G", "a,b", check=False)
    assert done.returncode and "need the same cgroup" in done.stderr


@pytest.mark.parametrize("options, refusal", [
    ("-e {cs,faults} -G a -G b", "need the same cgroup"),
    ("--wall -e cs -G a -e faults", "one cgroup, that of all events"),
    ("--wall -e cs -e faults -G a", ""), ("--wall -G a -e cs -e faults", "")])
def test_cgroups_go_to_the_events_in_their_order(lab, options, refusal):
    done = lab.perfsym("record", "--dry-run", *options.split(), check=False)
    assert bool(done.returncode) == bool(refusal) and refusal in done.stderr


@pytest.mark.parametrize("mode, size", [("auto", "64K"), ("dwarf", "8K")])
def test_copies_of_the_stack_must_fit_the_ring(lab, mode, size):
    spinner(lab, "app")
    record = f"{RECORD} -N -F 999 -m {size} --call-graph {mode}"
    lab.sh(f"{record} ./app")
    assert leaves(lab)
    done = lab.sh(f"{record},65528 ./app", check=False)
    assert done.returncode and "65528 bytes does not fit" in done.stderr


def test_a_terms_frequency_is_capped(lab):
    record = "$PERFSYM record -N -o perf.data -e cpu-clock/freq=2000000000/u"
    assert "perf_event_max_sample_rate allows" in lab.sh(f"{record} true").stderr
    assert "2000000000 Hz is more" in lab.sh(f"{record} --strict-freq true", check=False).stderr
