// Boxes and separable weights that slide by one element along the last two axes, in one pass. A workgroup takes a strip
// of columns and moves down it BLOCK rows a trip:
//   down     each invocation reduces one column in registers, carrying the rows that trips share
//   across   each reduces BLOCK outputs of one row, from workgroup memory
//   store    each writes whole words
// Long weights are taken BLOCK taps at a time, in a loop, and nothing is carried from one trip to the next.
{# Inputs:
   passes           for "down" and "across", how its `Taps` are compiled in
   bounded          as in window/common/weighing.wgsl
   block, channels  as in window/common/column_strip.wgsl, which takes more
   axes, wrapped    as in window/common/reduction.wgsl, which takes more
#}
#set shares_results = true
#include "window/common/reduction.wgsl"
#set reducer = wrapped.reducer
#from "window/common/weighing.wgsl" import sums, weigher, finisher, unpacked with context
#from "window/common/sliding.wgsl" import windows with context
#set passes, shares_range = dict(passes), wrapped.shader == "uncounted"
#set tall, wide = passes.down.most, passes.across.most
#set fetched = block, tall - 1 if tall else 0
#include "window/common/column_strip.wgsl"

struct KernelParams {
#for name, taps in passes.items() if taps.quads
    {{ name }}_pieces: u32,  // of long weights, before the last
    {{ name }}_used: u32,    // a bit for each tap that is not sure
    @align(16) {{ name }}: array<vec4<u32>, {{ taps.quads }}>,
#endfor
    @align(16) strips: Strips,
}

#macro element_of_block(i)
c[{{ i }}]
#endmacro

{# `name` reduces windows of `n` elements that lie `apart`. #}
#macro slider(name, n, apart)
fn {{ name }}(c: array<Acc, {{ block + (n - 1) * apart }}>) -> array<Acc, BLOCK> {
    #call(j, value) windows(element_of_block, block, n, apart)
    let window{{ j }} = {{ value }};
    #endcall
    return array({% for j in range(block) %}window{{ j }}, {% endfor %});
}
#endmacro

#macro short_weights(name, n, sure, apart)
{{ weigher("weigh_" ~ name, n, sure, apart) }}
{{ finisher("finish_" ~ name, sure, apart) }}
fn {{ name }}(c: array<Acc, {{ block + (n - 1) * apart }}>) -> array<Acc, BLOCK> {
    let weights = array({% for t in range(n) %}{{ unpacked("p.kernel." ~ name ~ "[%d]", t) }}, {% endfor %});
    return finish_{{ name }}(weigh_{{ name }}(no_sums(), c, weights, p.kernel.{{ name }}_used));
}
#endmacro

{# `<name>_elements(source, n)` gives the elements that piece `n` starts on. Those of the next piece hold the rest. #}
#macro long_weights(name, source_type, apart)
    #set length = block * apart
    #set stride = (block * reducer.weight.words + 3) // 4
    #set elements
array({% for i in range(block + (block - 1) * apart) %}{{ "own" if i < length else "next" }}[{{ i % length }}], {% endfor %})
    #endset
{{ weigher("weigh_all_" ~ name, block, block, apart, true) }}
{{ weigher("weigh_some_" ~ name, block, 0, apart, true) }}
{{ finisher("finish_" ~ name, block, apart) }}
fn {{ name }}_weights(piece: u32) -> array<Weight, BLOCK> {
    return array({% for t in range(block) %}{{ unpacked("p.kernel." ~ name ~ "[piece * " ~ stride ~ "u + %du]", t) }}, {% endfor %});
}

fn {{ name }}(source: {{ source_type }}) -> array<Acc, BLOCK> {
    var sums = no_sums();
    var own = {{ name }}_elements(source, 0u);
    #for j in range(block) if bounded
    sums.least = lower(sums.least, own[{{ j }}]);
    sums.most = higher(sums.most, own[{{ j }}]);
    #endfor
    let pieces = p.kernel.{{ name }}_pieces;
    for (var piece = 0u; piece < pieces; piece++) {
        let next = {{ name }}_elements(source, piece + 1u);
        sums = weigh_all_{{ name }}(sums, {{ elements | trim }}, {{ name }}_weights(piece), 0u);
        own = next;
    }
    if p.kernel.{{ name }}_used != 0u {
        let next = {{ name }}_elements(source, pieces + 1u);
        sums = weigh_some_{{ name }}(sums, {{ elements | trim }}, {{ name }}_weights(pieces), p.kernel.{{ name }}_used);
    }
    return finish_{{ name }}(sums);
}
#endmacro

// Windows that run off the strip read its last block again, and are not stored.
fn staged_block(row: u32, block: u32) -> array<Acc, BLOCK> { return staged[min(row, BLOCK - 1u)][min(block, BLOCKS - 1u)]; }

#if reducer.weight
{{ sums() }}
#endif
#if not tall
struct Down { column: Column, top: i32 }

fn down_elements(source: Down, piece: u32) -> array<Acc, BLOCK> { return fetch{{ block }}(source.column, source.top + i32(piece * BLOCK)); }
#endif
#if not wide
struct Across { row: u32, block: u32 }

fn across_elements(source: Across, piece: u32) -> array<Acc, {{ block * channels }}> {
    #for c in range(channels)
    let block{{ c }} = staged_block(source.row, source.block + piece * CHANNELS + {{ c }}u);
    #endfor
    return array({% for i in range(block * channels) %}block{{ i // block }}[{{ i % block }}], {% endfor %});
}
#endif
#for name, taps in passes.items()
    #set apart = 1 if loop.first else channels
    #if not taps.quads
{{ slider(name, taps.most, apart) }}
    #elif taps.most
{{ short_weights(name, taps.most, taps.sure, apart) }}
    #else
{{ long_weights(name, name | capitalize, apart) }}
    #endif
#endfor

fn invoke(group: u32, member: u32) {
    let strip = find_strip(group);
    let place = find_place(strip, member);
    let column = column_in(i32(place.plane), true, place);
    let first = p.axes[{{ axes | length - 2 }}].reach.start.base;
    // Long weights are dear, so the blocks that are all halo are left out, and the last invocations have nothing to do.
    let blocks = {{ "BLOCKS" if wide else "(p.kernel.strips.columns + LEAD + BLOCK - 1u) / BLOCK" }};
    let row = member / blocks;
    let block = member % blocks;
#if shares_range
    clear_range(member);
#endif

#if tall > 1
    var carried = fetch{{ tall - 1 }}(column, first + i32(strip.first_row));
#endif
    for (var top = strip.first_row; top < strip.stop_row; top += BLOCK) {
#if tall
        let fresh = fetch{{ block }}(column, first + i32(top) + {{ tall - 1 }});
        let elements = array({% for i in range(tall - 1) %}carried[{{ i }}], {% endfor %}{% for i in range(block) %}fresh[{{ i }}], {% endfor %});
    #if tall > 1
        carried = array({% for i in range(tall - 1) %}elements[{{ block + i }}], {% endfor %});
    #endif
        stage(member, down(elements));
#else
        stage(member, down(Down(column, first + i32(top))));
#endif
#if shares_range
        share_range(member);
#endif
#if wide != 1 or passes.across.quads or shares_range
    #if wide
        let windows = across(array(
        #for i in range(block + (wide - 1) * channels)
            staged[min(row, BLOCK - 1u)][min(block + {{ i // block }}u, BLOCKS - 1u)][{{ i % block }}],
        #endfor
        ));
    #else
        var windows: array<Acc, BLOCK>;
        if row < BLOCK { windows = across(Across(row, block)); }
    #endif
        workgroupBarrier();
        if row < BLOCK { staged[row][block] = windows; }
        workgroupBarrier();
#endif
        store(member, strip.origin, top, min(top + BLOCK, strip.stop_row));
    }
}
