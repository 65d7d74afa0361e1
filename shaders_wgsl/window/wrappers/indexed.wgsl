// Carries the offset of the element that a reducer picks.
{# Inputs:
   reducer  any `Reducer` that defines `value_picks_second`
#}
#include "window/wrappers/offsets.wgsl"

fn lift(element: {{ reducer.source.wgsl }}) -> Acc { return Acc(value_lift(element), 0u); }

fn placed(a: Acc, tap: i32, unit: u32, mask: u32) -> Acc {
    return Acc(a.value, select(a.tag + u32(tap) * unit, NOWHERE, a.tag == NOWHERE));
}

fn combine(a: Acc, b: Acc) -> Acc { return select_acc(a, b, value_picks_second(a.value, b.value, b.tag < a.tag)); }
