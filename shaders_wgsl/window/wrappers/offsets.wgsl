// For the wrappers whose tag is the offset of an element in its window, with one bit field for each axis.
{# Inputs:
   wrapped  an `Indexed` or a `Routed`
#}
// The offset of no element. It is all ones in a narrow array too.
const NOWHERE = 0xffffffffu;

fn identity() -> Acc { return Acc(value_identity(), NOWHERE); }

fn read_tag(element: u32) -> u32 {
    let offset = element >> {{ wrapped.tag.junk_bits }}u;
    return select(offset, NOWHERE, offset == NOWHERE >> {{ wrapped.tag.junk_bits }}u);
}

fn finish(a: Acc, divisor: Divisor) -> {{ wrapped.reducer.sink.wgsl }} { return value_finish(a.value, divisor); }
