// Finds where an element belongs among sorted `edges`, which the shader binds and can `load_edges` from. NaN sorts last.
// The shader must include numbers/keys.wgsl for that type, and have `SearchParams` at `p.search`.
{# Inputs:
   keyed    the type of the elements and the edges
   guesses  whether the edges are about evenly spaced
   single   the type float32
#}
#from "numbers/cast.wgsl" import cast

// An element lies about `(element - low) * scale` edges beyond the first. That guess is off by less than `margin`.
struct SearchParams { edges: u32, counts_equal: u32, low: f32, scale: f32, margin: f32 }
{{ cast("as_single", keyed, single) }}

// How many edges are less than an element, or are not greater if `counts_equal`.
fn search(element: Key) -> u32 {
    let key = canonical(to_key(element));
#if guesses
    let guess = (bitcast<f32>(as_single(element)) - p.search.low) * p.search.scale;
    // The bits of a float that is negative or NaN are above those of any count.
    let is_inside = bitcast<u32>(guess) < bitcast<u32>(f32(p.search.edges - 1u));
    if is_inside && abs(guess - floor(guess) - 0.5) < 0.5 - p.search.margin { return u32(guess) + 1u; }
#endif
    var low = 0u;
    var high = p.search.edges;
#if guesses
    if is_inside && p.search.margin < 0.5 {
        low = u32(guess + 0.5);
        high = low + 1u;
    }
#endif
    while low < high {
        let middle = (low + high) / 2u;
        let edge = canonical(to_key(load_edges(i32(middle), 0)[0]));
        if below(edge, key) || (p.search.counts_equal != 0u && all(edge == key)) { low = middle + 1u; } else { high = middle; }
    }
    return low;
}
