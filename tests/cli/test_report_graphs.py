"""The call graphs under the rows of `report --stdio`."""
import collections
import random

import pytest

from support.profiles import FUNCTIONS, Profile, build_program, usual_profile


@pytest.fixture(scope="module")
def program(module_lab):
    return build_program(module_lab)


@pytest.fixture(scope="module")
def usual(program):
    return usual_profile(program)


def graph(lab, profile, function, options):
    text = profile.report(lab, f"-q -s dso,sym -S {function} {options}")
    return "".join(line.rstrip() + "\n" for line in text.rstrip().splitlines()[2:])


def test_with_children_a_graph_shows_callees(lab, usual):
    assert graph(lab, usual, "main", "") == """\
            |
            ---main
               |
               |--70.00%--parse
               |          |
               |          |--40.00%--load
               |          |
               |           --20.00%--hash
               |
               |--15.00%--store
               |          hash
               |
                --10.00%--load
                          sys_read
                          copy_page
"""


def test_without_children_it_shows_callers(lab, usual):
    assert graph(lab, usual, "hash", "--no-children -g count") == """\
            |
            ---hash
               |
               |--4--parse
               |          main
               |
                --3--store
                          main
"""


def test_a_fractal_graph_is_relative_and_sums_up_the_rest(lab, usual):
    assert graph(lab, usual, "main", "-g fractal,35") == """\
            |
            ---main
               |
               |--73.68%--parse
               |          |
               |          |--66.67%--load
               |           --33.33%--[...]
                --26.32%--[...]
"""


def test_flat(lab, usual):
    assert graph(lab, usual, "hash", "--no-children -g flat,0,1").split() == [
        "20.00%", "hash", "parse", "main"]


def test_the_threshold_is_of_all_samples(lab, usual):
    assert graph(lab, usual, "main", "-g folded,20") == (
        "40.00% main;parse;load\n20.00% main;parse;hash\n")


def test_max_stack_keeps_the_innermost_frames_in_either_order(lab, usual):
    assert graph(lab, usual, "copy_page", "-g folded,caller --max-stack 2") == (
        "10.00% sys_read;copy_page\n")


def test_addresses_tell_the_calls_of_one_function_apart(lab, program):
    profile = Profile(program).add("main+6 load", 2).add("main+16 load")
    options = "--no-children -g folded,count,"
    assert graph(lab, profile, "load", options + "function") == "3 load;main\n"
    assert graph(lab, profile, "load", options + "address") == (
        "2 load app.c:11;main app.c:3\n1 load app.c:11;main app.c:4\n")


def test_the_command_line_of_the_vs_code_extension(lab, program):
    profile = Profile(program).add("main sys_read copy_page", 2)
    text = profile.report(lab, "-g folded,0,caller,srcline,branch,count --no-children "
                               "--full-source-path --stdio")
    assert f"\n2 main {program.path}.c:3;sys_read ??:0;copy_page ??:0\n" in text


def test_functions_without_lines_stay_apart(lab, program):
    profile = Profile(program).add("main sys_read", 2).add("main copy_page")
    assert graph(lab, profile, "main", "-g folded,srcline,count") == (
        "2 main app.c:3;sys_read ??:0\n1 main app.c:3;copy_page ??:0\n")


def test_deep_graphs_are_whole_and_keep_their_lines(lab, program):
    profile = Profile(program)
    for depth in range(1, 200):
        profile.add("main " + "walk " * depth + "load")
    lines = graph(lab, profile, "main", "-g 0,count").splitlines()
    assert sum(line.endswith("--walk") for line in lines) == 198
    assert max(line.count("|") for line in lines) == 198


@pytest.mark.parametrize("order", ["caller", "callee"])
def test_every_path_of_random_stacks_is_counted(lab, program, order):
    generator, profile = random.Random(order), Profile(program)
    wanted = collections.Counter()
    for _ in range(400):
        stack = generator.choices(FUNCTIONS[:4], [8, 4, 2, 1], k=generator.randint(1, 7))
        profile.add(" ".join(stack))
        chain = stack if order == "caller" else stack[::-1]
        for name in set(stack):
            wanted[name, ";".join(chain if name == stack[-1] else chain[chain.index(name):])] += 1
    found, row = {}, None
    for words in map(str.split, profile.rows(lab, f"-s dso,sym -g folded,0,count,{order}")):
        if len(words) == 2:
            found[row, words[1]] = int(words[0])
        else:
            row = words[-1]
    assert found == wanted
