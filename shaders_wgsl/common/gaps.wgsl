// Missing data. wgpool/_ir/gaps.py says what the members mean.
{# Inputs:
   reducer  any `Reducer`, for the types of the input and the result
#}
struct GapParams { nodata: U64, compared: U64, empty: U64, min_count: u32 }

fn is_nodata(cell: {{ reducer.source.wgsl }}, gaps: GapParams) -> bool {
    #set words = "xy"[:reducer.source.words]
    return all(((cell ^ gaps.nodata.{{ words }}) & gaps.compared.{{ words }}) == {{ reducer.source.literal(0) }});
}

// The result of a window that has so many cells.
fn unless_too_few(result: {{ reducer.sink.wgsl }}, count: u32, gaps: GapParams) -> {{ reducer.sink.wgsl }} {
    return select(result, gaps.empty.{{ "xy"[:reducer.sink.words] }}, count < gaps.min_count);
}
