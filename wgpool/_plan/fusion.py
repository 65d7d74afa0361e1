"""Merges neighbouring steps of a graph, by the rules that its nodes bring.

A step is merged only into its sole user. So nothing is computed twice, and two uses of one array see the same bits.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .._ir import Graph, Step
from .._program import Limits


class FusionRule(NamedTuple):
    turn: int  # a rule is applied wherever it can be before any rule of a later turn is
    # Takes a step and its sole user, and gives the one step that does the work of both, if there is one.
    merge: Callable[[Graph, Step, Step, Limits], Step | None]
    in_glsl: bool = True  # whether the GLSL kernels can run what it gives
    # A rule may merge too much on the way. The merges into a step are undone back to the last that passes this test.
    keeps: Callable[[Step, Limits], bool] = lambda step, limits: True


def fused(graph: Graph, limits: Limits, family: str = "auto") -> list[Step]:
    """Fewer steps that compute the same outputs. They keep the graph's numbers and forms."""
    steps = {step.results[0]: step for step in graph.steps}
    rules = dict.fromkeys(rule for step in graph.steps for rule in step.node.fusion_rules)
    for rule in sorted(rules, key=lambda rule: rule.turn):
        while (rule.in_glsl or family != "glsl") and _merge_all(graph, steps, rule, limits):
            pass
    return list(steps.values())


def _merge_all(graph: Graph, steps: dict[int, Step], rule: FusionRule, limits: Limits) -> bool:
    users, before = defaultdict[int, set[int | None]](set, {i: {None} for i in graph.outputs}), len(steps)
    for number, step in steps.items():
        for arg in step.args:
            users[arg].add(number)
    for number in list(steps):
        # The step takes in its inputs, and then theirs, as far as it alone uses them.
        step, taken, kept = steps[number], list[int](), 0
        while found := next(_merges(graph, steps, step, rule, limits, users, {number, *taken}), None):
            taken.append(found[0])
            if rule.keeps(step := found[1], limits):
                steps[number], kept = step, len(taken)
        for arg in taken[:kept]:
            for earlier in steps.pop(arg).args:
                users[earlier] = users[earlier] - {arg} | {number}
    return len(steps) < before


def _merges(
    graph: Graph, steps: dict[int, Step], step: Step, rule: FusionRule, limits: Limits, users: Any, parts: set[int]
) -> Iterator[tuple[int, Step]]:
    """Each input that only the `parts` of a step use and that can be merged into it, with the step that this gives."""
    for arg in dict.fromkeys(step.args):
        if arg in steps and users[arg] <= parts and (merged := rule.merge(graph, steps[arg], step, limits)):
            yield arg, merged
