// For the wrappers whose tag is the offset of a cell in its window, with one bit field for each axis.
{# Inputs:
   wrapped  an `Indexed` or a `Routed`
#}
// The offset of no cell. It is all ones in a narrow array too.
const NOWHERE = 0xffffffffu;

fn identity() -> Acc { return Acc(value_identity(), NOWHERE); }

fn read_tag(cell: u32) -> u32 {
    let offset = cell >> {{ wrapped.tag.spare }}u;
    return select(offset, NOWHERE, offset == NOWHERE >> {{ wrapped.tag.spare }}u);
}

fn finish(a: Acc, divisor: Divisor) -> {{ wrapped.reducer.sink.wgsl }} { return value_finish(a.value, divisor); }
