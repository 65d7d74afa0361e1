"""Merges neighbouring steps of a graph, by the rules that its nodes bring.

A step is merged only into its sole user. So nothing is computed twice, and two uses of one array see the same bits.
"""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from .._ir import Graph, Step
from .._program import Limits


class FusionRule(NamedTuple):
    turn: int  # a rule is applied wherever it can be before any rule of a later turn is
    # Takes a step and its sole user, and gives the one step that does the work of both, if there is one.
    merge: Callable[[Graph, Step, Step, Limits], Step | None]
    in_glsl: bool = True  # whether the GLSL kernels can run what it gives


def fused(graph: Graph, limits: Limits, family: str = "auto") -> list[Step]:
    """Fewer steps that compute the same outputs. They keep the graph's numbers and forms."""
    steps = {step.results[0]: step for step in graph.steps}
    rules = dict.fromkeys(rule for step in graph.steps for rule in step.node.fusion_rules)
    for rule in sorted(rules, key=lambda rule: rule.turn):
        while (rule.in_glsl or family != "glsl") and _merge_all(graph, steps, rule, limits):
            pass
    return list(steps.values())


def _merge_all(graph: Graph, steps: dict[int, Step], rule: FusionRule, limits: Limits) -> bool:
    users, before = Counter(i for step in steps.values() for i in set(step.args)), len(steps)
    users.update(graph.outputs)
    for number in list(steps):
        for arg in dict.fromkeys(steps[number].args):
            if users[arg] == 1 and arg in steps and (merged := rule.merge(graph, steps[arg], steps[number], limits)):
                steps[number] = merged
                del steps[arg]
    return len(steps) < before
