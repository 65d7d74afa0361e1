// Missing data. wgpool/_ir/gaps.py says what the members mean.
{# Inputs:
   reducer      any `Reducer`, for the types of the input and the result
   steps_aside  whether the gaps have a `beside`
#}
struct GapParams { nodata: U64, nodata_bits: U64, empty: U64, empty_bits: U64, beside: U64, min_count: u32 }

fn is_nodata(cell: {{ reducer.source.wgsl }}, gaps: GapParams) -> bool {
    #set words = "xy"[:reducer.source.words]
    return all(((cell ^ gaps.nodata.{{ words }}) & gaps.nodata_bits.{{ words }}) == {{ reducer.source.literal(0) }});
}

// The result of a window that has so many cells.
fn unless_too_few(found: {{ reducer.sink.wgsl }}, count: u32, gaps: GapParams) -> {{ reducer.sink.wgsl }} {
    #set words = "xy"[:reducer.sink.words]
#if steps_aside
    let looks_empty = all(((found ^ gaps.empty.{{ words }}) & gaps.empty_bits.{{ words }}) == {{ reducer.sink.literal(0) }});
    let result = select(found, gaps.beside.{{ words }}, looks_empty);
#else
    let result = found;
#endif
    return select(result, gaps.empty.{{ words }}, count < gaps.min_count);
}
