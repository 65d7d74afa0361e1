// Over the windows that hold an element, keeps only those that picked it. The tag is the offset that a window picked.
// Axes are tested one at a time. Two windows that lie alike along the axes still to come, and that both picked this
// element's place along the others, picked the same element. So their tags agree in the fields that remain, and either
// will do.
{# Inputs:
   reducer  any `Reducer`
#}
#include "window/wrappers/offsets.wgsl"

fn lift(element: {{ reducer.source.wgsl }}, offset: u32) -> Acc {
    return select_acc(Acc(value_lift(element), read_tag(offset)), identity(), read_tag(offset) == NOWHERE);
}

fn placed(a: Acc, tap: i32, unit: u32, mask: u32) -> Acc {
    return select_acc(identity(), a, (a.tag & mask) == u32(tap) * unit);
}

fn combine(a: Acc, b: Acc) -> Acc { return Acc(value_combine(a.value, b.value), min(a.tag, b.tag)); }
