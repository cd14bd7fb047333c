"""`stat` and `record` on a real kernel with a cycle counter, where its settings may be changed."""
import re

SCRIPT = """
    echo nobody:x:65534:65534::/tmp:/bin/sh >>/etc/passwd
    chmod 1777 /tmp
    cd /tmp
    perfsym stat -o /share/default.txt workload user:200
    for tool in perfsym perf; do
        $tool stat -x, -o /share/$tool.csv -e cycles,task-clock,faults workload user:500
    done

    mkdir -p /cg; mount -t cgroup2 none /cg; mkdir /cg/busy /cg/idle
    # The kernel gives cgroups their implicit perf_event controller with the first of any other.
    echo +pids >/cg/cgroup.subtree_control
    join='echo $$ >/cg/busy/cgroup.procs; exec workload user:500'
    perfsym stat -x, -o /share/cgroups.csv -e task-clock --for-each-cgroup 'bu.y,idle' sh -c "$join"
    perfsym record -N -o cgroup.data -e cpu-clock -F 199 -G busy sh -c "$join"
    perfsym script -i cgroup.data -F comm >/share/cgroup.txt

    perfsym record -N -o ftrace.data -e ftrace:function --filter 'ip == vfs_read' \\
        --call-graph dwarf workload sys:20
    perfsym script -i ftrace.data >/share/ftrace.txt

    online=/sys/devices/system/cpu/cpu1/online
    perfsym record -N -o leaves.data -a -F 99 sh -c "echo 0 >$online; workload user:300" \\
        2>/share/leaves.txt
    perfsym record -N -o comes.data -F 99 sh -c "echo 1 >$online" 2>/share/comes.txt
    perfsym stat -a -e cycles sh -c "echo 0 >$online" 2>/share/stat-leaves.txt
    perfsym script -i leaves.data -F ip,sym >>/share/leaves.txt

    echo 3 >/proc/sys/kernel/perf_event_paranoid
    su nobody -c 'perfsym stat true' 2>/share/forbidden.txt || true
    echo 2 >/proc/sys/kernel/perf_event_paranoid
    su nobody -c 'perfsym stat -x, -e cycles workload user:100' 2>/share/user.csv
"""


def test_counters_cgroups_and_cpus(lab, guest):
    guest(lab, "arm64", SCRIPT)

    def text(name):
        return (lab.dir / name).read_text()

    def counts(name, key=2):
        rows = [line.split(",") for line in text(name).splitlines() if "," in line]
        return {row[key]: 0 if row[0] == "<not counted>" else float(row[0]) for row in rows}

    ours, perfs = counts("perfsym.csv"), counts("perf.csv")
    assert abs(ours["faults"] - perfs["faults"]) <= 5
    rates = [each["cycles"] / each["task-clock"] for each in (ours, perfs)]
    assert 0.8 < rates[0] / rates[1] < 1.25
    assert re.search(r"\d+ +cpu-cycles +# +\d\.\d GHz", text("default.txt"))
    assert counts("user.csv")["cycles:u"] > 0
    assert "CAP_SYS_ADMIN" in text("forbidden.txt")

    cgroups = counts("cgroups.csv", key=3)
    assert cgroups["busy"] > 100 and cgroups["idle"] == 0
    assert {"workload"} <= set(text("cgroup.txt").split()) <= {"workload", "sh"}
    assert "vfs_read" in text("ftrace.txt")
    assert "CPU 1 went offline" in text("leaves.txt") and "hot_a" in text("leaves.txt")
    assert "CPU 1 came online" in text("comes.txt")
    assert "CPU 1 went offline" in text("stat-leaves.txt")
