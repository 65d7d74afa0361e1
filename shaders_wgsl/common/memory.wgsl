{# Buffers are read and written in runs of `n` elements. An `aligned` run starts at a multiple of `n`
   and moves as whole vectors. A read outside a buffer gives junk, which kernels mask. #}
{# Inputs:
   device  the `Limits`
#}

#macro words(n)
{{ "u32" if n <= 1 else "vec%d<u32>" % n -}}
#endmacro

{# Defines `load_<name>(base, chunk)`: the run that starts at element `base + chunk * n`. #}
#macro source(name, binding, t, n=1, aligned=true)
    #set size = n * t.size // 4
@group(0) @binding({{ binding }}) var<storage, read> {{ name }}: array<{{ words(size) if aligned else t.wgsl }}>;

fn read_{{ name }}(at: i32) -> {{ words(size) if aligned else t.wgsl }} {
    #if device.reads_before_start
    return {{ name }}[at];
    #else
    // Direct3D merges neighbouring reads into one, all of which is zero if it starts before the buffer.
    return {{ name }}[max(at, 0)];
    #endif
}

fn load_{{ name }}(base: i32, chunk: i32) -> array<{{ t.wgsl }}, {{ n }}> {
    #if aligned and size
    let run = read_{{ name }}((base >> {{ n.bit_length() - 1 }}u) + chunk);
        #for w in range(size)
    let w{{ w }} = run{{ "[%d]" % w if size > 1 }};
        #endfor
    #elif t.size < 4
    let byte = (base + chunk * {{ 0 if size else n }}) * {{ t.size }};
    let at = (byte >> 2u) + chunk * {{ size }};
    let shift = u32(byte & 3) * 8u;
        #for w in range(size or 1)
            #if n > 1 and not aligned
    let w{{ w }} = (read_{{ name }}(at + {{ w }}) >> shift) | ((read_{{ name }}(at + {{ w + 1 }}) << 1u) << (31u - shift));
            #else
    let w{{ w }} = read_{{ name }}(at + {{ w }}) >> shift;
            #endif
        #endfor
    #endif
    return array(
    #for i in range(n)
        #if t.kind == "b"
        ones_and_zeros(w{{ i // 4 }}) << {{ 24 - i % 4 * 8 }}u,
        #elif t.size < 4
        w{{ i * t.size // 4 }} << {{ t.junk_bits - i * t.size % 4 * 8 }}u,
        #elif aligned
        {{ t.wgsl }}({% for w in range(t.words) %}w{{ i * t.words + w }},{% endfor %}),
        #else
        read_{{ name }}(base + chunk * {{ n }} + {{ i }}),
        #endif
    #endfor
    );
}
#endmacro

{# The same as `sink`, for float16 and bfloat16 on an adapter that can store a float16 alone. #}
#macro half_sink(name, binding, t, n, aligned)
@group(0) @binding({{ binding }}) var<storage, read_write> {{ name }}: array<f16>;
    #if t.name == "bfloat16"
// The same memory again.
@group(0) @binding({{ ALIAS_BINDING }}) var<storage, read_write> {{ name }}_words: array<atomic<u32>>;
    #endif

fn store_half_{{ name }}(at: u32, element: u32) {
    #if t.name == "bfloat16"
    // A bfloat16 is stored as the float16 with the same bits. If that is a NaN, converting would change them,
    // so atomics write them, and leave the other half of the word alone.
    if (element & 0x7fff0000u) > 0x7c000000u {
        let shift = at % 2u * 16u;
        atomicAnd(&{{ name }}_words[at / 2u], ~(0xffffu << shift));
        atomicOr(&{{ name }}_words[at / 2u], (element >> 16u) << shift);
        return;
    }
    #endif
    {{ name }}[at] = f16(bitcast<f32>(widen_half(element)));
}

fn store_{{ name }}(at: u32, elements: array<u32, {{ n }}>, count: u32) {
    #for i in range(n)
    if {{ i }}u < count { store_half_{{ name }}(at + {{ i }}u, elements[{{ i }}]); }
    #endfor
}
#endmacro

{# Defines `store_<name>(at, elements, count)`, which writes the first `count` elements of a run. An aligned run is
   written whole, unless the array `ends_early`, within its last one. #}
#macro sink(name, binding, t, n=1, aligned=true, ends_early=false)
    #set size = (n * t.size + 3) // 4
    #set whole = aligned and n * t.size >= 4
@group(0) @binding({{ binding }}) var<storage, read_write> {{ name }}: array<
    {{- words([size, 4] | min) if whole else t.wgsl if t.size >= 4 else "atomic<u32>" }}>;

    #if t.size < 4 and not whole
// Writes bytes `low` to `high` of a word, whose other bytes may be another invocation's.
fn store_bytes_{{ name }}(at: u32, word: u32, low: u32, high: i32) {
    if high <= i32(low) { return; }
    let mask = (0xffffffffu << (8u * low)) & (0xffffffffu >> (32u - 8u * min(u32(high), 4u)));
    if mask == 0xffffffffu {
        atomicStore(&{{ name }}[at], word);
    } else {
        atomicAnd(&{{ name }}[at], ~mask);
        atomicOr(&{{ name }}[at], word & mask);
    }
}

    #elif ends_early
// The bits of a word that hold its first `count` bytes.
fn first_bytes(count: i32) -> u32 { return select(~(0xffffffffu << (8u * u32(clamp(count, 0, 3)))), 0xffffffffu, count > 3); }

    #endif
fn store_{{ name }}(at: u32, elements: array<{{ t.wgsl }}, {{ n }}>, count: u32) {
    #if t.size < 4
        #for w in range(size)
    let w{{ w }} = 0u
            {%- for i in range(n) if i * t.size // 4 == w %} | ((elements[{{ i }}] >> {{ t.junk_bits }}u) << {{ i * t.size % 4 * 8 }}u){% endfor %};
        #endfor
    #endif
    #if ends_early
    // The last vector may reach beyond the array, into bytes of a user's buffer that must stay as they are.
    let vector = {{ words(size) }}({% for w in range(size if t.size < 4 else n) %}{{ ("w%d" if t.size < 4 else "elements[%d]") % w }}, {% endfor %});
    if count < {{ n }}u {
        let bytes = i32(count) * {{ t.size }};
        let inside = {{ words(size) }}({% for w in range(size) %}first_bytes(bytes - {{ 4 * w }}), {% endfor %});
        {{ name }}[at / {{ n }}u] = (vector & inside) | ({{ name }}[at / {{ n }}u] & ~inside);
        return;
    }
    {{ name }}[at / {{ n }}u] = vector;
    #elif whole
        #for vector in range(size if t.size < 4 else n) | batch(4 // t.words)
    {{ name }}[at / {{ n // loop.length }}u + {{ loop.index0 }}u] = {{ words([size, 4] | min) }}(
        {%- for w in vector %}{% if t.size < 4 %}w{{ w }}{% else %}elements[{{ w }}]{% endif %},{% endfor %});
        #endfor
    #elif t.size >= 4
        #for i in range(n)
    if {{ i }}u < count { {{ name }}[at + {{ i }}u] = elements[{{ i }}]; }
        #endfor
    #else
    let first = at / {{ 4 // t.size }}u;
        #if n * t.size == 4
    if at % {{ n }}u == 0u && count >= {{ n }}u {
        atomicStore(&{{ name }}[first], w0);
        return;
    }
        #endif
    let low = at % {{ 4 // t.size }}u * {{ t.size }}u;
    let high = i32(low + min(count, {{ n }}u) * {{ t.size }}u);
    store_bytes_{{ name }}(first, w0 << (8u * low), low, high);
        #for w in range(1, size + 1) if n > 1 and not aligned
    let carried{{ w }} = (w{{ w - 1 }} >> 1u) >> (31u - 8u * low);
    store_bytes_{{ name }}(first + {{ w }}u, carried{{ w }}{% if w < size %} | (w{{ w }} << (8u * low)){% endif %}, 0u, high - {{ 4 * w }});
        #endfor
    #endif
}
#endmacro
