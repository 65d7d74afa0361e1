// Leaves out NaN. The tag counts the other cells, and takes the place of the window's divisor.
{# Inputs:
   reducer  any `Reducer` of floats
#}
#from "numbers/cast.wgsl" import is_nan, nan
struct WrapperParams { min_count: u32 }

fn identity() -> Acc { return Acc(value_identity(), 0u); }
fn read_tag(cell: u32) -> u32 { return cell; }

fn lift(cell: {{ reducer.source.wgsl }}) -> Acc {
    return select_acc(Acc(value_lift(cell), 1u), identity(), {{ is_nan(reducer.source, "cell") | trim }});
}

fn combine(a: Acc, b: Acc) -> Acc { return Acc(value_combine(a.value, b.value), a.tag + b.tag); }
fn placed(a: Acc, tap: i32, unit: u32, mask: u32) -> Acc { return a; }

fn finish(a: Acc, divisor: Divisor) -> {{ reducer.sink.wgsl }} {
    let result = value_finish(a.value, as_divisor(U64(a.tag, 0u)));
    return select(result, {{ nan(reducer.sink) | trim }}, a.tag < p.wrapper.min_count);
}
