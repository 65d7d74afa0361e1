{# Weights along one axis, for a block of outputs whose elements are in registers. #}
{# Inputs:
   reducer  one that has a `weight`, or else the taps are only combined
   wrapped  the reducer with its wrapper
   block    the outputs
   bounded  whether the weights are those of a mean, which rounding must not take beyond the elements
#}
#from "numbers/cast.wgsl" import is_nan

{# Sums in float32 are written with plain operators, since drivers take seconds to inline the calls of a thousand taps.
   `plain` and `as_acc` convert between an accumulator and the form that `plus`, `weighed` and `widened` take. #}
#set is_pair = wrapped.shader == "uncounted" and wrapped.words == 2
#set is_plain = is_pair or (reducer.shader == "weighted_sum" and wrapped.words == 1 and reducer.work.kind == "f")
#set plain_zero = "vec2(0.0)" if is_pair else "0.0" if is_plain else "identity()"
#macro plain(acc)
{{ "bitcast<vec2<f32>>(vec2(%s.total, %s.weight))" % (acc, acc) if is_pair else "bitcast<f32>(%s)" % acc if is_plain else acc -}}
#endmacro
#macro as_acc(x)
{{ "Acc(bitcast<u32>(%s.x), bitcast<u32>(%s.y))" % (x, x) if is_pair else "bitcast<u32>(%s)" % x if is_plain else x -}}
#endmacro
#macro plain_weight(weight)
{{ "bitcast<f32>(%s)" % weight if is_plain else weight -}}
#endmacro
#macro plus(a, b)
{{ ("%s + (%s)" if is_plain else "combine(%s, %s)") % (a, b) -}}
#endmacro
#macro weighed(x, weight)
{{ ("%s * %s" if is_plain else "weigh(%s, %s)") % (x, weight) -}}
#endmacro
{# The statements that make the range from `least` to `most` hold `x`. #}
#macro widened(x)
least = {{ "min" if is_plain else "lower" }}(least, {{ x }}); most = {{ "max" if is_plain else "higher" }}(most, {{ x }});
#endmacro

{# Defines `Sums`, and `no_sums` to start them. #}
#macro sums()
    #if bounded
        #set infinity = reducer.work.literal(reducer.work.infinity)
struct Sums { each: array<Acc, {{ block }}>, least: Acc, most: Acc }

fn no_sums() -> Sums { return Sums(array({% for j in range(block) %}identity(), {% endfor %}), {{ infinity }}, negated({{ infinity }})); }
    #else
struct Sums { each: array<Acc, {{ block }}> }

fn no_sums() -> Sums { return Sums(array({% for j in range(block) %}identity(), {% endfor %})); }
    #endif
#endmacro

{# Defines `name`, which gives the results of sums that have had at least `taps` taps, which lie `apart`. #}
#macro finisher(name, taps, apart=1)
fn {{ name }}(sums: Sums) -> array<Acc, {{ block }}> {
    #if bounded
        #for j in range(block)
    let kept{{ j }} = lower(higher(sums.each[{{ j }}], sums.least), sums.most);
        #endfor
    // A NaN among the elements may have spoiled the bounds. They are then trusted only to undo a rounding error.
    // Every element is in one of these sums.
    var total = sums.each[0];
        #for j in range(1, block) if j % (taps * apart) < apart or j + apart >= block
    total = combine(total, sums.each[{{ j }}]);
        #endfor
    if {{ is_nan(reducer.work, "total") | trim }} {
        return array({% for j in range(block) %}if_near(sums.each[{{ j }}], kept{{ j }}), {% endfor %});
    }
    return array({% for j in range(block) %}kept{{ j }}, {% endfor %});
    #else
    return sums.each;
    #endif
}
#endmacro

{# Defines `name`, which adds `n` taps that lie `apart` to each sum. The first `sure` taps always count, and each of the
   others if its bit of `used` is set. A weight of zero would not do for that: it turns infinity into NaN.
   If it `continues` from the tap before, the bounds hold most of the first tap's elements already. #}
#macro weigher(name, n, sure, apart=1, continues=false)
fn {{ name }}(before: Sums, c: array<Acc, {{ block + (n - 1) * apart }}>, weights: array<Weight, {{ n }}>, used: u32) -> Sums {
    #for i in range(block + (n - 1) * apart)
    let c{{ i }} = {{ plain("c[%d]" % i) }};
    #endfor
    #for j in range(block)
    var sum{{ j }} = {{ plain("before.each[%d]" % j) }};
    #endfor
    #if bounded
    var least = {{ plain("before.least") }};
    var most = {{ plain("before.most") }};
    #endif
    #for t in range(n)
    {% if t >= sure %}if (used & {{ 2 ** (t - sure) }}u) != 0u {% endif %}{
        let weight = {{ plain_weight("weights[%d]" % t) }};
        #for j in range(block)
        sum{{ j }} = {{ plus("sum%d" % j, weighed("c%d" % (j + t * apart), "weight")) }};
            #if bounded and (j + apart >= block or not (t or continues))
        {{ widened("c%d" % (j + t * apart)) | trim }}
            #endif
        #endfor
    }
    #endfor
    return Sums(array({% for j in range(block) %}{{ as_acc("sum%d" % j) }}, {% endfor %}){{ ", %s, %s" % (as_acc("least"), as_acc("most")) if bounded }});
}
#endmacro

{# Weight `t` of those that are packed in vectors of four words. `quad` is how a vector is read, with %d for its number. #}
#macro unpacked(quad, t)
    #set words = reducer.weight.words if reducer.weight else 0
{{ "%s.%s" % (quad % (t * words // 4), "xyzw"[t * words % 4:][:words]) if words else "0u" -}}
#endmacro
