{# Windows that slide over accumulators in registers, and accumulators that are packed in words. #}

{# Reduces `count` windows of `n` accumulators that lie `apart`, and calls its caller with the number and the value of
   each. `element(i)` gives an accumulator. A window is a suffix of one run of `n` and a prefix of the next (van Herk, Gil
   and Werman), so nothing is subtracted. They come in order, so that few values are live at once. #}
#macro windows(element, count, n, apart)
    #set reach = (n - 1) * apart
    #for j in range(count)
        #set place = j // apart % n
        #for i in range(j + reach, j - 1, -apart) if not place
        let suffix{{ i }} = {{ element(i) | trim if loop.first else "combine(%s, suffix%d)" % (element(i) | trim, i + apart) }};
        #endfor
        #if place
        let prefix{{ j }} = {{ element(j + reach) | trim if place == 1 else "combine(prefix%d, %s)" % (j - apart, element(j + reach) | trim) }};
        #endif
        {{ caller(j, "combine(suffix%d, prefix%d)" % (j, j) if place else "suffix%d" % j) | trim }}
    #endfor
#endmacro

{# Defines `stowed` and `unstowed`, for elements of type `t` whose accumulators take `held` bytes each. #}
#macro stowing(t, held)
    #set halved = t.size < held < 4
// An accumulator in place `e` of a word, and back. A sum of bytes down a column fits the low half of its word.
fn stowed(a: Acc, e: u32) -> u32 { return ({{ "a & 0xffffu" if halved else "a >> %du" % (32 - 8 * held) }}) << (e * {{ 8 * held }}u); }

fn unstowed(word: u32, e: u32) -> Acc {
    let high = word << ({{ 32 - 8 * held }}u - e * {{ 8 * held }}u);
    return {{ "high" if not halved else "u32(i32(high) >> 16u)" if t.kind == "i" else "high >> 16u" }};
}
#endmacro
