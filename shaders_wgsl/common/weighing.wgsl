{# Weights along one axis, for a block of outputs whose cells are in registers. #}
{# Inputs:
   reducer  one that has a `weight`, or else the taps are only combined
#}

{# Defines `name`, which adds `n` taps that lie `apart` to each of `block` sums. The first `sure` taps always count, and
   each of the others if its bit of `used` is set. A weight of zero would not do for that: it turns infinity into NaN. #}
#macro weigher(name, block, n, sure, apart=1)
fn {{ name }}(
    before: array<Acc, {{ block }}>,
    c: array<Acc, {{ block + (n - 1) * apart }}>,
    weights: array<Weight, {{ n }}>,
    used: u32,
) -> array<Acc, {{ block }}> {
    var sums = before;
    #for t in range(n)
    {% if t >= sure %}if (used & {{ 2 ** (t - sure) }}u) != 0u {% endif %}{
        #for j in range(block)
        sums[{{ j }}] = combine(sums[{{ j }}], weigh(c[{{ j + t * apart }}], weights[{{ t }}]));
        #endfor
    }
    #endfor
    return sums;
}
#endmacro

{# Weight `t` of those that are packed in vectors of four words. `quad` is how a vector is read, with %d for its number. #}
#macro unpacked(quad, t)
    #set words = reducer.weight.words if reducer.weight else 0
{{ "%s.%s" % (quad % (t * words // 4), "xyzw"[t * words % 4:][:words]) if words else "0u" -}}
#endmacro
