// Missing data. wgpool/_ir/missing.py says what the members mean.
{# Inputs:
   reducer      any `Reducer`, for the types of the input and the result
   steps_aside  whether the missing have a `beside`
#}
struct MissingParams { nodata: U64, nodata_bits: U64, empty: U64, empty_bits: U64, beside: U64, min_count: u32 }

fn is_nodata(element: {{ reducer.source.wgsl }}, missing: MissingParams) -> bool {
    #set words = "xy"[:reducer.source.words]
    return all(((element ^ missing.nodata.{{ words }}) & missing.nodata_bits.{{ words }}) == {{ reducer.source.literal(0) }});
}

// The result of a window that has `count` elements.
fn unless_too_few(found: {{ reducer.sink.wgsl }}, count: u32, missing: MissingParams) -> {{ reducer.sink.wgsl }} {
    #set words = "xy"[:reducer.sink.words]
#if steps_aside
    let looks_empty = all(((found ^ missing.empty.{{ words }}) & missing.empty_bits.{{ words }}) == {{ reducer.sink.literal(0) }});
    let result = select(found, missing.beside.{{ words }}, looks_empty);
#else
    let result = found;
#endif
    return select(result, missing.empty.{{ words }}, count < missing.min_count);
}
