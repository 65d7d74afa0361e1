// A bitonic sort of rows of keys, whose length is a power of two. An invocation holds 16 keys in registers, so it takes
// four steps for each visit to memory. Level L merges runs of 2^L keys. Every other run must come out falling, so its
// keys are complemented while it is merged, and every exchange is upward.
// The shader defines `load_key` and `store_key`, which take a place that has been through its `spaced`.
{# Inputs:
   exchanges  the pairs of a sorting network for 16 keys
#}
alias Held = array<Key, 16>;

// The first of an invocation's keys, which lie 2^shift apart.
fn first_held(item: u32, shift: u32) -> u32 { return ((item >> shift) << (shift + 4u)) | (item & ((1u << shift) - 1u)); }

fn load_held(first: u32, shift: u32) -> Held {
    return Held({% for e in range(16) %}load_key(spaced(first) + spaced({{ e }}u << shift)), {% endfor %});
}

// Keys that lie side by side have finished their level, and are complemented as the next one needs.
fn store_held(held: Held, first: u32, shift: u32, level: u32, row: u32) {
    let runs = (first & (row - 1u)) >> level;
    let flip = select(Key(), ~Key(), shift == 0u && ((runs ^ (runs >> 1u)) & 1u) != 0u);
#for e in range(16)
    store_key(spaced(first) + spaced({{ e }}u << shift), held[{{ e }}] ^ flip);
#endfor
}

#macro exchange(a, b)
{ let low = lesser(k[{{ a }}], k[{{ b }}]); k[{{ b }}] = greater(k[{{ a }}], k[{{ b }}]); k[{{ a }}] = low; }
{%- endmacro %}

// Levels 1 to 4.
fn sort_sixteen(item: u32, row: u32) {
    var k = load_held(16u * item, 0u);
    let flip = select(Key(), ~Key(), ((16u * item) & (row - 1u) & 16u) != 0u);
#for e in range(16)
    k[{{ e }}] ^= flip;
#endfor
#for a, b in exchanges
    {{ exchange(a, b) }}
#endfor
    store_held(k, 16u * item, 0u, 4u, row);
}

// The steps of a level that exchange keys from 2^(bit + 3) down to 2^bit apart, of those that it has.
fn merge_steps(item: u32, row: u32, level: u32, bit: u32) {
    let shift = min(bit, firstLeadingBit(row) - 4u);
    let first = first_held(item, shift);
    var k = load_held(first, shift);
#for step in range(4) | reverse
    if shift + {{ step }}u >= bit && shift + {{ step }}u < level {
    #for a in range(16) if not a // 2 ** step % 2
        {{ exchange(a, a + 2 ** step) }}
    #endfor
    }
#endfor
    store_held(k, first, shift, level, row);
}
