// A reducer as it is.
{# Inputs:
   reducer  any `Reducer`
#}
fn identity() -> Acc { return value_identity(); }

fn lift({% for t in reducer.sources %}element{{ loop.index0 }}: {{ t.wgsl }}, {% endfor %}) -> Acc {
    return value_lift({% for t in reducer.sources %}element{{ loop.index0 }}, {% endfor %});
}

fn combine(a: Acc, b: Acc) -> Acc { return value_combine(a, b); }
fn placed(a: Acc, tap: i32, unit: u32, mask: u32) -> Acc { return a; }
fn finish(a: Acc, divisor: Divisor) -> {{ reducer.sink.wgsl }} { return value_finish(a, divisor); }
